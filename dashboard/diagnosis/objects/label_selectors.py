"""Evaluates label selectors in the text form that the controller's --label-selector takes."""

import re
from collections.abc import Mapping

_TERM = re.compile(r"(?:\([^()]*\)|[^,])+")
_REQUIREMENT = re.compile(r"(!?)\s*([\w./-]+)(?:\s*(==|=|!=|<|>)\s*([\w.-]*)|\s+(in|notin)\s*\(([^()]*)\))?")


def selects(selector: str, labels: Mapping[str, str]) -> bool | None:
    """Whether the labels match the selector. Returns None if the selector cannot be parsed."""
    matches = True
    for term in _TERM.findall(selector.strip()):
        found = _REQUIREMENT.fullmatch(term.strip())
        if found is None:
            return None
        negated, name, operator, value, set_operator, values = found.groups("")
        wanted = tuple(part.strip() for part in (value or values).split(","))
        matches &= _meets(labels.get(name), operator or set_operator or negated, wanted)
    return matches


def _meets(value: str | None, operator: str, wanted: tuple[str, ...]) -> bool:
    if operator in ("=", "==", "in"):
        return value in wanted
    if operator in ("!=", "notin"):
        return value not in wanted
    if operator in ("<", ">"):
        if not (value and value.isdecimal() and wanted[0].isdecimal()):
            return False
        return float(value) < float(wanted[0]) if operator == "<" else float(value) > float(wanted[0])
    return (value is None) == (operator == "!")
