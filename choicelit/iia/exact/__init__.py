"""The exact conditional test: tables drawn with the observed totals."""
