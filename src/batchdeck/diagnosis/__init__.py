"""Why things stand as they do, and what follows from it. It only reads."""
