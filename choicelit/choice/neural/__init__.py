"""What the neural models share: their inputs, parts and training."""
