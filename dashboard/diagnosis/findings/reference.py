"""Writes docs/findings.md from the rules: python -m dashboard.diagnosis.findings.reference > docs/findings.md"""

from dashboard.diagnosis.findings import CLUSTER_RULES, OBJECT_RULES
from dashboard.diagnosis.findings.base import Finding

_PAGE = """\
# Findings

<!-- Generated: python -m dashboard.diagnosis.findings.reference > docs/findings.md -->

A finding says why an object is in its [state](states.md), or what will go wrong next. A check that lacks evidence
reports no fault: it is listed under `unchecked`.

| Field | Meaning |
|---|---|
| `code` | One of those below. Codes are never renamed or removed |
| `severity` | `error`: broken now. `warning`: will break, or has waited too long. `info`: harmless so far |
| `confidence` | `certain`, or `likely` when it rests on a hint or on write times alone |
| `title`, `summary` | A few words for a group, and one sentence with this object's names |
| `evidence` | What was seen |
| `remedy` | Shell commands to read and paste. Comments say what belongs in Git |
| `action` | The [action](actions.md) that cures it, if any |

The worst come first. Within one severity the order is that of these tables, causes before effects. A pending object
leads with what it waits for.

## Of a SealedSecret

| Code | When | Usual action |
|---|---|---|
{objects}

## Of a cluster

| Code | When |
|---|---|
{clusters}

## Adding one

Add a class to a module in `dashboard/diagnosis/findings/`: its fields are what is stored, `detect` is the rule, and its
docstring is its row here. List it in that package's `__init__.py`, test it firing and just not firing, and generate
this page again.
"""


def _row(rule: type[Finding], *more: str) -> str:
    return f"| {' | '.join([f'`{rule.__struct_config__.tag}`', ' '.join(str(rule.__doc__).split()), *more])} |"


def reference() -> str:
    return _PAGE.format(
        objects="\n".join(_row(rule, f"`{rule.action}`" if rule.action else "") for rule in OBJECT_RULES),
        clusters="\n".join(map(_row, CLUSTER_RULES)),
    )


if __name__ == "__main__":
    print(reference(), end="")
