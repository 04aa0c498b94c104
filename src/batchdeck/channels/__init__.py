"""Sending messages through Apprise, and making sure of what it calls delivered."""
