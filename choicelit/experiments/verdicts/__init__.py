"""Each work's claims, and how each is measured."""
