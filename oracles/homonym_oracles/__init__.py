"""Evidence in, verdicts out. Pure, and private to Homonym."""
