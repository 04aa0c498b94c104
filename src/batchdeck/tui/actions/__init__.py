"""Every action, declared once. Keys, the footer, help, menus and the key page derive from here."""
