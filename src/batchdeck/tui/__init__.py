"""Draws, and calls operations."""
