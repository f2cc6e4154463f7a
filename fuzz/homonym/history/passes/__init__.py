"""The minimizer's passes over a history."""
