"""Matches names against patterns with `*`, with the same result in Python and in SQL."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from django.db.models import CharField, Lookup, Q

# An empty Q() would not do for EVERYTHING, because Django drops it from an OR.
EVERYTHING = ~Q(pk__in=[])
NOTHING = Q(pk__in=[])


@CharField.register_lookup
class Glob(Lookup):  # type: ignore[type-arg]
    """A lookup of its own, because on SQLite `startswith` ignores case and `regex` calls Python for each row."""

    lookup_name = "glob"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, params = self.process_lhs(compiler, connection)
        if connection.vendor == "sqlite":
            return f"{column} GLOB %s", [*params, self.rhs]
        return f"{column} LIKE %s", [*params, connection.ops.prep_for_like_query(self.rhs).replace("*", "%")]


def is_unlimited(patterns: tuple[str, ...]) -> bool:
    return not patterns or "*" in patterns


def matches(patterns: tuple[str, ...], name: str) -> bool:
    """An empty name means "all names", so only unlimited patterns match it."""
    return is_unlimited(patterns) or (bool(name) and any(fnmatchcase(name, pattern) for pattern in patterns))


def matching(field: str, patterns: tuple[str, ...]) -> Q:
    if is_unlimited(patterns):
        return EVERYTHING
    exact = Q((f"{field}__in", [pattern for pattern in patterns if "*" not in pattern]))
    globs = any_of(Q((f"{field}__glob", pattern)) for pattern in patterns if "*" in pattern)
    return exact | (globs & Q((f"{field}__gt", "")))


def any_of(conditions: Iterable[Q]) -> Q:
    return Q(NOTHING, *conditions, _connector=Q.OR)
