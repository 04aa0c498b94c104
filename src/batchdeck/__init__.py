"""A batch scheduler whose operations centre lives in the terminal."""
