"""Running a constant statement again without SQLAlchemy's machinery, which takes ten times as long as SQLite does.

SQLAlchemy still writes the SQL and converts the values. What is spared is working out anew, each time, how to.
"""

import sqlite3
from collections.abc import Callable, Mapping, MappingView, Sequence, Set
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import ClauseElement, Dialect, IteratorResult
from sqlalchemy.engine.result import SimpleResultMetaData
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.sql.compiler import SQLCompiler

from storage.sqlite import driver

Values = Mapping[str, Any]
Conversion = Callable[[Any], Any] | None
LONGEST_LIST = 16
"""Each length of a list after IN makes a statement of its own."""


class _Result(IteratorResult[*tuple[Any, ...]]):
    rowcount = 0


class _Prepared:
    """For one set of names, and one length of each list."""

    def __init__(self, statement: Any, values: Values, labels: Sequence[str], dialect: Dialect) -> None:
        compiled: SQLCompiler = statement.compile(dialect=dialect, column_keys=list(values))
        defaults: dict[str, Any] = {column.key: column.default for column in compiled.insert_prefetch}
        expanded = compiled.construct_expanded_state({**{name: each.arg for name, each in defaults.items()}, **values})
        lists = expanded.parameter_expansion
        items = {item: (name, index) for name, names in lists.items() for index, item in enumerate(names)}
        self._sql = expanded.statement
        self._slots: list[tuple[str | None, int | None, Any, Conversion]] = []
        """The name and index under which each value is given, or else the value itself."""
        for slot in expanded.positiontup or ():
            name, index = items.get(slot, (slot, None))
            convert = compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect)
            is_given = name in values
            self._slots.append(
                (name, index, None, convert) if is_given else (None, None, expanded.parameters[slot], convert)
            )
        columns = getattr(statement, "exported_columns", ())
        conversions = [column.type.dialect_impl(dialect).result_processor(dialect, None) for column in columns]
        assert len(conversions) in (0, len(labels)), "A constant statement names each column once."
        self._conversions = [(index, convert) for index, convert in enumerate(conversions) if convert]
        self._labels = SimpleResultMetaData(labels)

    def _bound(self, values: Values) -> list[Any]:
        bound = []
        for name, index, fixed, convert in self._slots:
            value = fixed if name is None else values[name] if index is None else values[name][index]
            bound.append(convert(value) if convert else value)
        return bound

    async def run(self, connection: driver.Connection, each: Sequence[Values]) -> _Result:
        try:
            rows, count = await connection.fetch(self._sql, list(map(self._bound, each)))
        except sqlite3.Error as error:
            raise DBAPIError.instance(self._sql, None, error, sqlite3.Error, hide_parameters=True) from error
        result = _Result(self._labels, map(self._converted, rows) if self._conversions else iter(rows))
        result.rowcount = count
        return result

    def _converted(self, stored: Sequence[Any]) -> tuple[Any, ...]:
        row = list(stored)
        for index, convert in self._conversions:
            row[index] = convert(row[index])
        return tuple(row)


_SEEN: WeakKeyDictionary[ClauseElement, tuple[list[str], dict[object, _Prepared]]] = WeakKeyDictionary()
"""The labels of each statement's columns, and its forms. One that was built for a single use soon drops out."""


class Preparing(AsyncConnection):
    """A statement goes through SQLAlchemy the first time. When the very same object comes again, it is prepared."""

    driver: driver.Connection
    serializer: object

    async def execute(self, statement: Any, parameters: Any = None, *, execution_options: Any = None) -> Any:
        each = parameters if isinstance(parameters, list) else [parameters or {}]
        if (seen := _SEEN.get(statement)) and each and not execution_options:
            labels, forms = seen
            lengths = [len(value) if isinstance(value, list | tuple) else 0 for value in each[0].values()]
            is_ordered = not any(isinstance(value, Set | MappingView) for value in each[0].values())
            if is_ordered and max(lengths, default=0) <= LONGEST_LIST and not (labels and len(each) > 1):
                if (shape := (self.serializer, *each[0], *lengths)) not in forms:
                    forms[shape] = _Prepared(statement, each[0], labels, self.dialect)
                return await forms[shape].run(self.driver, each)
        result = await super().execute(statement, parameters, execution_options=execution_options)
        _SEEN.setdefault(statement, (list(result.keys()) if result.returns_rows else [], {}))
        return result
