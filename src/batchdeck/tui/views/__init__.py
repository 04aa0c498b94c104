"""The seven numbered views."""
