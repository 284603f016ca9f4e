"""Scoring, comparing and tuning choice models, and testing their assumptions."""
