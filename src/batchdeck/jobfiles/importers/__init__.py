"""Other schedulers' files as job files. Importers read; they never write."""
