"""The one way to ask for an action, for pages, the API, the admin and chat alike."""

from contextlib import suppress

from django.db import IntegrityError, transaction

from dashboard.access.principal import Principal
from dashboard.actions.audit import action_report, attempt_entry
from dashboard.actions.planning.outcomes import (
    Accepted,
    Forbidden,
    NeedsConfirm,
    Outcome,
    P,
    Planned,
    Refused,
    SwitchedOff,
)
from dashboard.actions.planning.plans import Target, bad_request, plan_action, title_of
from dashboard.actions.progress import encode_plan
from dashboard.actions.status import Plan
from dashboard.actions.waking import wake_on_commit
from dashboard.models import Action, BulkAction, Cluster
from dashboard.models.action import IdempotencyKey

LONGEST_KEY = 255
BAD_KEY = f"The idempotency key must be printable text of at most {LONGEST_KEY} characters."
REUSED_KEY = "This idempotency key was used for a different request."
AUDITED_AS = {
    Accepted: "repeated",
    Planned: "planned",
    NeedsConfirm: "unconfirmed",
    SwitchedOff: "switched-off",
    Forbidden: "forbidden",
    Refused: "refused",
}


def request_action(
    principal: Principal,
    target: Target,
    type: str,
    policy: str = "",
    *,
    confirm: str = "",
    dry_run: bool = False,
    idempotency_key: str = "",
) -> Outcome:
    """Checks the role, and audits the attempt whatever comes of it."""
    plan = plan_action(principal, target, type, policy)
    outcome = _objection(plan, idempotency_key)
    # A repeat is answered first, since the action that it repeats may by now have changed the plan.
    if not outcome and not dry_run:
        outcome = _repeat(principal, plan, idempotency_key)
    outcome = outcome or hold_back(plan, title_of(plan), confirm, dry_run)
    if outcome is None:
        try:
            return _accept(principal, new_action(principal, target, plan, bool(confirm)), plan, idempotency_key)
        except IntegrityError:  # its twin got there first
            outcome = _repeat(principal, plan, idempotency_key) or Refused("The same action has only just run.")
    action_id = outcome.action.id if isinstance(outcome, Accepted) else None
    attempt_entry(principal, plan, AUDITED_AS[outcome.__class__], outcome.text, action_id=action_id).save()
    return outcome


def hold_back(
    plan: P, title: str, confirm: str, dry_run: bool
) -> Refused | Planned[P] | SwitchedOff[P] | NeedsConfirm[P] | None:
    """The last gate before a write, for one object or many."""
    if plan.refusal:
        return Refused(plan.text, plan)
    if dry_run:
        return Planned(plan.text, plan)
    if plan.switched_off:
        return SwitchedOff(f"{title} was not started: {plan.switched_off}.", plan)
    if confirm and confirm != plan.digest:
        return NeedsConfirm(f"The plan is no longer the one that was confirmed. {plan.text}", plan)
    if plan.needs_confirm and not confirm:
        return NeedsConfirm(f"The plan needs confirming. {plan.text}", plan)
    return None


def is_bad_key(key: str) -> bool:
    return len(key) > LONGEST_KEY or not key.isprintable()


def used_key(principal: Principal, key: str) -> IdempotencyKey | None:
    return IdempotencyKey.objects.filter(actor_ref=principal.key, key=key).first() if key else None


def use_key(principal: Principal, key: str, selection: str = "", **job: Action | BulkAction) -> None:
    if key:
        IdempotencyKey.objects.create(actor_ref=principal.key, key=key, selection=selection, **job)


def new_action(principal: Principal, target: Target, plan: Plan, confirmed: bool) -> Action:
    cluster, row = (target, None) if isinstance(target, Cluster) else (target.cluster, target)
    return Action(
        type=plan.type,
        policy=plan.policy,
        actor=principal.name,
        actor_ref=principal.key,
        via=principal.via,
        cluster=cluster,
        sealed_secret=row,
        namespace=plan.namespace,
        name=plan.name,
        confirmed=confirmed,
        plan_json=encode_plan(plan),
    )


def _objection(plan: Plan, idempotency_key: str) -> Outcome | None:
    if not plan.permitted:
        return Forbidden(f"{title_of(plan)} takes the {plan.role} role there.")
    if reason := bad_request(plan.type, plan.policy):
        return Refused(f"{title_of(plan)} is refused: {reason}.")
    return Refused(BAD_KEY) if is_bad_key(idempotency_key) else None


def _repeat(principal: Principal, plan: Plan, idempotency_key: str) -> Outcome | None:
    alike = Action.objects.filter(
        cluster__slug=plan.cluster, namespace=plan.namespace, name=plan.name, type=plan.type, policy=plan.policy
    )
    if used := used_key(principal, idempotency_key):
        if (earlier := alike.filter(keys=used).first()) is None:
            return Refused(REUSED_KEY)
    elif earlier := alike.filter(finished_at=None, bulk=None).first():
        with suppress(IntegrityError), transaction.atomic():
            use_key(principal, idempotency_key, action=earlier)
    else:
        return None
    report = action_report(earlier)
    return Accepted(report.text, report, repeated=True)


def _accept(principal: Principal, action: Action, plan: Plan, idempotency_key: str) -> Outcome:
    with transaction.atomic():
        action.save(force_insert=True)
        use_key(principal, idempotency_key, action=action)
        attempt_entry(principal, plan, "accepted", plan.text, action_id=action.pk).save()
        wake_on_commit("run_action", action)
    report = action_report(action)
    return Accepted(report.text, report)
