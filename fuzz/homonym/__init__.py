"""Homonym."""
