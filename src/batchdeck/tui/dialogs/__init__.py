"""The dialogs that know about jobs: chiefly the forms and plans that are shown before each change."""
