"""What a graph has to compute. The targets render graphs, and so may import this and `ops`."""
