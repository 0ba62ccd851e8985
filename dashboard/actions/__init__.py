"""Changes to clusters. Every request, from wherever it comes, goes through these functions."""

from dashboard.actions.audit import action_report, audit_log, audited_plan, auditing_misses, visible_actions
from dashboard.actions.planning.bulk import bulk_report, cancel_bulk, plan_bulk, request_bulk, visible_bulks
from dashboard.actions.planning.outcomes import Accepted, Forbidden, NeedsConfirm, Planned, Refused, SwitchedOff
from dashboard.actions.planning.plans import ACTION_TYPES, plan_action
from dashboard.actions.planning.requests import request_action
from dashboard.diagnosis.actions.kinds.adopt import POLICIES

__all__ = [
    "ACTION_TYPES",
    "POLICIES",
    "Accepted",
    "Forbidden",
    "NeedsConfirm",
    "Planned",
    "Refused",
    "SwitchedOff",
    "action_report",
    "audit_log",
    "audited_plan",
    "auditing_misses",
    "bulk_report",
    "cancel_bulk",
    "plan_action",
    "plan_bulk",
    "request_action",
    "request_bulk",
    "visible_actions",
    "visible_bulks",
]
