"""Reading YAML into checked values, with each mistake worded and placed at its line."""
