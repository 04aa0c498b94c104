"""From YAML and imported formats to definitions."""
