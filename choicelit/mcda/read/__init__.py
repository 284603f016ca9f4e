"""Reading tables of cases, their criteria and their grades."""
