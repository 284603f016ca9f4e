"""From a user's file to a table, and checked access to its columns."""
