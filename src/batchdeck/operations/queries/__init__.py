"""What people can ask. All of it only reads."""
