"""Saved cases: the folders that hold them, replaying them, and bisecting releases with them."""
