"""Plain SQL for the few paths where Django's query builder would cost more than the database."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from django.db import connection, connections, models

Row = TypeVar("Row", bound=models.Model)

# The fewest that any build of SQLite takes in a statement.
_MOST_PARAMETERS = 999
_PLAIN = (models.IntegerField, models.FloatField, models.BooleanField, models.CharField)


def select(statement: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """The rows of a query, as the driver gives them."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return list(cursor.fetchall())


def find(model: type[Row], column: str, value: Any) -> Row | None:
    """The instance that has this value in a unique column."""
    statement = f'SELECT * FROM "{model._meta.db_table}" WHERE "{column}" = %s'
    return next(iter(model._default_manager.raw(statement, [value])), None)


def update(statement: str, *parameters: Any) -> int:
    """Run a statement, and return how many rows it changed."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return int(cursor.rowcount)


def marks(count: int) -> str:
    """A list of that many parameters, in brackets."""
    return f"({', '.join(['%s'] * count)})"


def insert(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Store rows of values for the named fields. Django's defaults do not apply."""
    by_name = {field.attname: field for field in model._meta.fields}
    fields = [by_name[name] for name in names]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    adapters = {place: adapt for place, field in enumerate(fields) if (adapt := _adapter(field))}
    remaining = iter(rows)
    while batch := list(islice(remaining, _MOST_PARAMETERS // len(fields))):
        values = list(chain.from_iterable(batch))
        for place, adapt in adapters.items():
            cells = slice(place, None, len(fields))
            values[cells] = [None if value is None else adapt(value) for value in values[cells]]
        tuples = ", ".join([marks(len(fields))] * len(batch))
        update(f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES {tuples}', *values)


def _adapter(field: models.Field[Any, Any]) -> Callable[[Any], Any] | None:
    """What turns the field's values into ones that the driver takes, if they need it."""
    if isinstance(field, models.JSONField):
        return json.dumps
    if isinstance(getattr(field, "target_field", field), (*_PLAIN, models.ForeignKey)):
        return None
    return partial(field.get_db_prep_save, connection=connections["default"])
