"""The drop-down filters and sortable columns of a table. Their state is kept in the page's query string."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Select:
    name: str
    everything: str  # the label of the option that turns the filter off
    chosen: str
    counts: Mapping[str, int | None]  # each value, with its count if that is known

    @property
    def options(self) -> Mapping[str, int | None]:
        """A chosen value that matches nothing must still show as chosen."""
        return {**self.counts, self.chosen: self.counts.get(self.chosen)} if self.chosen else self.counts


@dataclass(frozen=True)
class Column:
    label: str
    next_sort: str
    direction: str  # the value of aria-sort; empty unless the table is sorted by this column

    @classmethod
    def sorted_by(cls, key: str, label: str, current: str, *, starts_descending: bool = False) -> Self:
        if current.removeprefix("-") != key:
            return cls(label, key, "")
        is_reversed = current != key
        direction = "descending" if is_reversed != starts_descending else "ascending"
        return cls(label, key if is_reversed else f"-{key}", direction)
