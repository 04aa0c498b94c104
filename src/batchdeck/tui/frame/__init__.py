"""What every screen shares: its bars, its panel, and the kinds of pane inside it."""
