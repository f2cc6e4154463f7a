"""Drawing a history for the functions that a program offers."""
