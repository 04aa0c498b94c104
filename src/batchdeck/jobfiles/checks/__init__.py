"""What is checked in a job once its keys are valid: its scripts, and the names that they use."""
