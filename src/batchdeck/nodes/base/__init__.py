"""What a type of node is built from."""
