"""The logit family: one fit, and a likelihood for each model."""
