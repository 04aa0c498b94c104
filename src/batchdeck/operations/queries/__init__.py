"""What people can ask. None of it changes a job or an instance."""
