"""Value functions, and their learners."""
