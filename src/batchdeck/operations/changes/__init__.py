"""The requests: what people can change."""
