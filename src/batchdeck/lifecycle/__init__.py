"""Steps that operations and the engine share, each inside an open transaction."""
