"""Names of kinds of database, for code that cannot afford to import their backends."""

MYSQL_FAMILY = ("mysql", "mariadb")
