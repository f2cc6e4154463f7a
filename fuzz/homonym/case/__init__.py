"""What a case is: its model, its meaning, its limits and its file format."""
