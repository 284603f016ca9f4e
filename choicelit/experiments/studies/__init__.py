"""The tasks that make up each work's experiments."""
