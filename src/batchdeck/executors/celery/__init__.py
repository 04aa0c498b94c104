"""Tries on Celery workers."""
