"""The drop-down filters and sortable columns of a table. Their state is kept in the page's query string."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from dashboard.queries import Facet


@dataclass(frozen=True)
class Select:
    name: str
    everything: str  # the label of the option that turns the filter off
    chosen: str
    options: dict[str, int | None]  # each value, with its count if that is known

    def __post_init__(self) -> None:
        if self.chosen:  # a chosen value that matches nothing must still show as chosen
            self.options.setdefault(self.chosen, None)

    @classmethod
    def of_facets(cls, name: str, everything: str, chosen: str, facets: Iterable[Facet]) -> Self:
        return cls(name, everything, chosen, {facet.value: facet.count for facet in facets})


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
        return cls(
            label, key if is_reversed else f"-{key}", "descending" if is_reversed != starts_descending else "ascending"
        )
