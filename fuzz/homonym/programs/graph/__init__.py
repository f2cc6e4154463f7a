"""Graph programs: tensor ops in functions, with intervals as the reference."""
