"""The kinds of program that a case can have, behind one interface."""
