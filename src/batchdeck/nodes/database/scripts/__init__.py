"""Reading a SQL script before it runs: its tokens, statements, parameters and transactions."""
