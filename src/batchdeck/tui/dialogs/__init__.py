"""Menus, forms, and the plans that are shown before each change."""
