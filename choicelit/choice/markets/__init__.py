"""What a fitted model says of markets that were never observed."""
