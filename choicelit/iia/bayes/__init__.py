"""The posterior of the hierarchical models, and what follows from it."""
