"""What `sql` and `sync` nodes share: connections, kinds of database, SQL scripts and values."""
