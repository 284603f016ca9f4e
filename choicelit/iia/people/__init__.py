"""Tests of IIA for surveys in which people answer many times."""
