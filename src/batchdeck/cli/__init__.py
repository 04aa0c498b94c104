"""Parses, calls operations and prints."""
