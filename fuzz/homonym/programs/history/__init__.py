"""What is done with a history, whatever its program: describing it, and making it simpler."""
