"""Watching what the product commits, on either database. On SQLite, most statements never pass SQLAlchemy's events."""

from contextlib import contextmanager
from weakref import WeakKeyDictionary

from sqlalchemy import Engine, event
from sqlalchemy.engine.default import DefaultDialect

from storage.sqlite.driver import Connection


@contextmanager
def watched(around_commit):
    """Each commit is made inside `around_commit(statements)`. Each statement comes with whether it changed a row."""
    made = WeakKeyDictionary()
    begin, run, commit, do_commit = Connection.begin, Connection.run, Connection.commit, DefaultDialect.do_commit

    async def begun(driver, **options):
        made[driver] = []
        await begin(driver, **options)

    async def ran(driver, sql, *rest):
        before, result = driver.total_changes, await run(driver, sql, *rest)
        made.setdefault(driver, []).append((sql, driver.total_changes != before))
        return result

    async def committed(driver):
        with around_commit(made.pop(driver, [])):
            await commit(driver)

    def begun_there(connection):
        if connection.dialect.name == "postgresql":
            connection.info["made"] = []

    def ran_there(connection, cursor, sql, *_):
        if "made" in connection.info:
            connection.info["made"].append((sql, bool(cursor.rowcount) and not sql.startswith("SELECT")))

    def committed_there(dialect, connection):
        if (statements := getattr(connection, "info", {}).pop("made", None)) is None:
            return do_commit(dialect, connection)
        with around_commit(statements):
            return do_commit(dialect, connection)

    hooks = ("begin", begun_there), ("after_cursor_execute", ran_there)
    for hook in hooks:
        event.listen(Engine, *hook)
    Connection.begin, Connection.run, Connection.commit = begun, ran, committed
    DefaultDialect.do_commit = committed_there
    try:
        yield
    finally:
        Connection.begin, Connection.run, Connection.commit = begin, run, commit
        DefaultDialect.do_commit = do_commit
        for hook in hooks:
            event.remove(Engine, *hook)
