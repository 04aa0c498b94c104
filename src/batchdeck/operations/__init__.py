"""What people do and ask. The command line and the dashboard both call these."""
