"""Tries as processes of this machine."""
