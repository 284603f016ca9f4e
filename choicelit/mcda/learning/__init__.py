"""Learning a sorting rule from graded cases."""
