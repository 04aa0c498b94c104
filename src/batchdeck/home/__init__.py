"""The home folder: its paths, its secrets and its locks."""
