"""The steps that change jobs and instances, each inside an open transaction."""
