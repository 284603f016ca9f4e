"""From a user's file to a table, and from a table to checked arrays."""
