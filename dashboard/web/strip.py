"""The way from a generation to its Secret, and the step at which it breaks."""

from dataclasses import dataclass

from dashboard.diagnosis.reports.details import DetailReport, StampReport
from dashboard.diagnosis.states import State


@dataclass(frozen=True)
class Step:
    label: str
    value: str | None
    note: str
    fault: str = ""  # the tone of a step that is broken


def strip(item: DetailReport) -> list[Step]:
    """Of several stamps it follows the most telling."""
    stamp = max(item.stamps, key=lambda each: (each.drifted, each.template is not None), default=None)
    template = stamp.template if stamp else None
    return [
        Step("Generation", str(item.generation), "of the spec"),
        _observed(item),
        Step("Template stamp", template, stamp.name if stamp and template is not None else "the template has none"),
        _on_secret(item, stamp),
    ]


def _observed(item: DetailReport) -> Step:
    label, observed = "Observed", item.observed_generation
    value = None if observed is None else str(observed)
    if item.state is State.FAILED:
        return Step(label, value, "the controller failed", "bad")
    if item.state is State.PENDING:
        return Step(label, value, "the controller is behind", "busy")
    if observed is None:
        return Step(label, None, "there is no status")
    if observed != item.generation:
        return Step(label, value, "the status is behind", "warning")
    return Step(label, value, "by the controller")


def _on_secret(item: DetailReport, stamp: StampReport | None) -> Step:
    label, value = "Secret stamp", stamp.secret if stamp else None
    # After an earlier break this step only shows its effect.
    fault = "drift" if item.state is State.DRIFTED else ""
    if item.secret.presence == "unseen":
        return Step(label, "?", "the Secret was not checked")
    if item.secret.presence == "absent":
        return Step(label, None, "there is no Secret", fault)
    if stamp and stamp.drifted:
        return Step(label, value, "not the template's", fault)
    if fault:
        return Step(label, value, "the Secret's data differs", fault)
    if stamp and stamp.template is not None:
        return Step(label, value, "as in the template")
    return Step(label, value, "nothing to compare")
