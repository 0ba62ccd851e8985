"""A plan is a pure function of stored evidence and the settings. Its digest names what a requester agrees to."""

import hashlib
from dataclasses import replace
from typing import Any

import msgspec
from django.conf import settings

from dashboard.access.principal import Principal, Role
from dashboard.actions.costs import costs_of
from dashboard.actions.status import Cost, Plan, ValueLength
from dashboard.diagnosis.actions.commands import Commands
from dashboard.diagnosis.actions.kinds import REPAIRS
from dashboard.diagnosis.actions.kinds.adopt import POLICIES
from dashboard.diagnosis.actions.kinds.base import Refusal
from dashboard.diagnosis.actions.writes import PlannedWrite, git_lines
from dashboard.diagnosis.objects.delivery import PAUSES
from dashboard.diagnosis.objects.kinds import kind_name
from dashboard.diagnosis.objects.snapshot import SecretSnapshot
from dashboard.diagnosis.reports.text import describe_failure, printable
from dashboard.diagnosis.reports.viewer import CanSee, see_all
from dashboard.diagnosis.verdict import Verdict
from dashboard.models import Cluster, SealedSecret

Target = SealedSecret | Cluster
REFRESH = "refresh"  # writes nothing, so it is no repair
ACTION_TYPES = {REFRESH: "Reads it from the cluster now."} | {name: each.description for name, each in REPAIRS.items()}


def plan_action(principal: Principal, target: Target, type: str, policy: str = "") -> Plan:
    """What the action would do to a target that the principal may see. It records and changes nothing."""
    plan = make_plan(target, type, policy, principal.can_see)
    return replace(plan, permitted=principal.can(role_for(type), plan.cluster, plan.namespace))


def make_plan(target: Target, type: str, policy: str, can_see: CanSee = see_all) -> Plan:
    cluster, row = (target, None) if isinstance(target, Cluster) else (target.cluster, target)
    plan = Plan(
        type=type,
        policy=policy,
        cluster=cluster.slug,
        cluster_identity=cluster.identity,
        namespace=row.namespace if row else "",
        name=row.name if row else "",
        role=role_for(type).name.lower(),
        refusal=bad_request(type, policy) or _bad_target(row, type),
        switched_off=switched_off(type),
        digest="",
        text="",
    )
    evidence = None
    if row and type in REPAIRS and not plan.refusal:
        plan, evidence = _with_writes(plan, cluster, row.verdict, can_see)
    # A cluster that Sealboard will not write to still gets the commands, for those who may.
    plan = replace(plan, refusal=_bad_cluster(cluster, type) or plan.refusal)
    return replace(plan, digest=_digest(plan, evidence), text=_text(plan))


def role_for(type: str) -> Role:
    return Role.ADMIN if type in REPAIRS and type != "resync" else Role.OPERATOR


def bad_request(type: str, policy: str) -> str:
    if type not in ACTION_TYPES:
        return f"there is no such action; use one of {', '.join(ACTION_TYPES)}"
    if type == "adopt":
        return "" if policy in POLICIES else f"adopt needs a policy, one of {', '.join(POLICIES)}"
    return "only adopt takes a policy" if policy else ""


def switched_off(type: str) -> str:
    if type not in REPAIRS or type in settings.SEALBOARD.allow_actions:
        return ""
    return f"{type} is switched off; start Sealboard with --allow-actions {type}, or name it in SEALBOARD_ALLOW_ACTIONS"


def title_of(plan: Plan) -> str:
    target = f"{plan.namespace}/{plan.name} in {plan.cluster}" if plan.name else plan.cluster
    return f"{name_of(plan.type, plan.policy)} of {target}"


def name_of(type: str, policy: str) -> str:
    if type not in ACTION_TYPES:
        return "Action"
    return type.capitalize() + (f" ({policy})" if policy in POLICIES else "")


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:32]


def fingerprint(secret: SecretSnapshot | None) -> tuple[Any, ...]:
    """All that a plan relies on in a Secret, and not what moves when others change a label's value."""
    if secret is None:
        return ()
    data = [(w.manager, w.time, w.keys, w.string_keys) for w in secret.managed_fields or () if w.keys or w.string_keys]
    return (
        secret.uid,
        # Without managedFields, any change may be one of the data.
        secret.resource_version if secret.managed_fields is None else sorted(map(msgspec.json.encode, data)),
        secret.flags,
        secret.owners,
        secret.finalizers,
        secret.label_names,
        secret.annotation_names,
    )


def _bad_target(row: SealedSecret | None, type: str) -> str:
    if row is None:
        return "" if type == REFRESH else "of a whole cluster, only a refresh can be asked"
    return "the SealedSecret has been deleted" if row.deleted_at and type != REFRESH else ""


def _bad_cluster(cluster: Cluster, type: str) -> str:
    if cluster.kind != Cluster.Kind.LIVE:
        return f"{cluster} is a dump, not a live cluster"
    if cluster.retired_at or cluster.left_out_at:
        return f"Sealboard no longer reads {cluster}"
    if type not in REPAIRS:
        return ""
    if cluster.read_only:
        return f"{cluster} is read-only"
    if cluster.changed_identity:
        return f"{cluster} now points at another cluster, and an admin has not accepted that"
    return stale_refusal(cluster) if cluster.is_stale() else ""


def stale_refusal(cluster: Cluster) -> str:
    return f"what Sealboard knows of {cluster} is stale"


def _with_writes(plan: Plan, cluster: Cluster, verdict: Verdict, can_see: CanSee) -> tuple[Plan, Any]:
    sealed, repair = verdict.sealed, REPAIRS[plan.type](verdict, plan.policy)
    controller = verdict.controller
    sees_controller = controller and can_see(cluster.slug, controller.namespace)
    commands = Commands(cluster.info, verdict, controller if sees_controller else None)
    if refusal := repair.refusal:
        plan = replace(plan, uid=sealed.uid, refusal=_reason(refusal), instead=refusal.instead)
        return replace(plan, way_out_commands=commands.way_out(refusal)), None
    writes = repair.writes()
    costs = costs_of(repair)
    # Taking over somebody's Secret is agreed to even when nothing shows that it would lose anything.
    adopts = plan.type == "adopt"
    needs_confirm = adopts or any(cost.risky for cost in costs)
    needs_backup = needs_confirm and verdict.secret_presence != "absent"
    checks = {"adopt": commands.value_lengths(), "recreate": commands.validate()}
    lengths = [ValueLength(key=i.key, bytes=i.value_length) for i in sealed.items if i.value_length is not None]
    plan = replace(
        plan,
        uid=sealed.uid,
        needs_confirm=needs_confirm,
        writes=writes,
        costs=costs + _git_notes(cluster, verdict, writes, can_see),
        consumers=[f"{kind_name(consumer.kind)} {consumer.name}" for consumer in verdict.consumers],
        git=git_lines(writes),
        value_lengths=lengths if adopts else [],
        check_command=checks.get(plan.type, ""),
        backup_command=commands.backup(writes) if needs_backup else "",
        commands=commands.repair(repair, backup=needs_backup),
    )
    # A second edit by the same writer can leave managedFields as they were, so only the version shows it.
    version = verdict.secret.resource_version if verdict.secret and repair.may_lose_values else ""
    return plan, (sealed.generation, verdict.secret_presence, fingerprint(verdict.secret), version)


def _reason(refusal: Refusal) -> str:
    errors = "; ".join(map(describe_failure, refusal.failures))
    return printable(f"{refusal.reason}: {errors}" if errors else refusal.reason)


def _git_notes(cluster: Cluster, verdict: Verdict, writes: list[PlannedWrite], can_see: CanSee) -> list[Cost]:
    if not git_lines(writes):
        return []
    delivery = verdict.delivery
    source = f"the source of its {delivery.label}" if delivery and delivery.pause != "unlisted" else "the manifest"
    text = f"The template change is not in Git. Add it to {source}, or it can be undone."
    if delivery and delivery.pause and can_see(delivery.cluster or cluster.slug, delivery.namespace):
        text += f" For now, its {delivery.label} {PAUSES[delivery.pause]}."
    return [Cost(code="not-in-git", text=text)]


def _digest(plan: Plan, evidence: Any) -> str:
    risks = [cost for cost in plan.costs if cost.risky]
    changes = [(write.verb, write.kind, write.changes) for write in plan.writes]
    target = (plan.cluster_identity, plan.namespace, plan.name, plan.uid)
    return digest_of(plan.type, plan.policy, target, changes, risks, evidence)


def _text(plan: Plan) -> str:
    if plan.refusal:
        return f"{title_of(plan)} is refused: {plan.refusal}."
    steps = ", then ".join(write.text for write in plan.writes) or "read it now, and write nothing"
    return " ".join([f"{title_of(plan)} will {steps}.", *(cost.text for cost in plan.costs if cost.risky)])
