"""Styled lines, a canvas to put them on, tables, fields and dialogs. Nothing here knows about jobs.

Textual gives us the terminal, the screen stack and the layout, but we draw the contents ourselves. Its
`DataTable` takes seconds to load ten thousand rows, where `Table` draws only those on screen. And its widgets
read text as markup and let escape sequences through, where `Span` makes all text safe in one place.
"""
