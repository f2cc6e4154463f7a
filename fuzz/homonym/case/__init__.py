"""What every case is made of, whatever its kind of program: data, limits and edits."""
