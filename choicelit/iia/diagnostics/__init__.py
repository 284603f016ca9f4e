"""Other explanations of a rejection: unlike participants and random clicks."""
