"""The catalogue of known causes, and minimized cases."""
