"""SQLite at little cost for each statement. By SQLAlchemy's and aiosqlite's usual ways, SQL was half of a turn."""
