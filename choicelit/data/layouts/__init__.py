"""From a table in one of the usual layouts to the arrays of a Choices or Survey."""
