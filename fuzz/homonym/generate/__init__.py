"""What the generators of histories and of each kind of program share."""
