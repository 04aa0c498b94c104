"""Lines of styled text, and how they reach the screen."""
