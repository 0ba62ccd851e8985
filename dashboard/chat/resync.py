"""The one slash command that changes a cluster."""

from django.db import transaction

from dashboard.actions import request_action
from dashboard.actions.planning.outcomes import Accepted, NeedsConfirm, SwitchedOff
from dashboard.actions.status import Plan
from dashboard.chat.lookup import find, full_name
from dashboard.chat.request import SlashCommand
from dashboard.models import AuditEntry, ChatReply, SealedSecret
from dashboard.notify.messages.links import page_url
from dashboard.notify.messages.markup import Code, Message, PageLink, Part, Text


def resync(command: SlashCommand, arguments: list[str]) -> Message | None:
    match arguments:
        case [typed]:
            confirm = ""
        case [typed, "confirm", confirm]:
            pass
        case _:
            return None
    # Stored first: a replay must not act even if the original could not, and the cluster has changed since.
    reply, first = ChatReply.objects.get_or_create(
        request_digest=command.digest, defaults={"vendor": command.vendor, "due_at": None}
    )
    if not first:
        audit_refusal(command, "The request was a replay.")
        return [Text("Sealboard has had this very request before, and does not act on it twice.")]
    row = find(command, "resync", typed)
    with transaction.atomic():
        outcome = request_action(command.principal, row, "resync", confirm=confirm)
        if isinstance(outcome, Accepted) and command.reply_path:
            reply.action_id, reply.path, reply.due_at = outcome.action.id, command.reply_path, reply.created_at
            reply.save()
    match outcome:
        case Accepted():
            return [
                Text(outcome.text),
                _where_the_outcome_goes(command),
                PageLink(page_url("action", outcome.action.id)),
            ]
        case NeedsConfirm():
            return _ask_to_confirm(command, row, outcome.plan, changed=bool(confirm))
        case SwitchedOff():
            return [Text(outcome.text), Code(outcome.plan.commands), _plan_link(row)]
        case _:
            return [Text(outcome.text)]


def audit_refusal(command: SlashCommand, reason: str) -> None:
    """For an attempt that ends before it has a plan; the others are audited with theirs."""
    outcome = "refused" if command.principal.rules else "forbidden"
    AuditEntry.record(command.principal.name, "chat", "resync", outcome, detail=reason)


def _where_the_outcome_goes(command: SlashCommand) -> Text:
    if command.reply_path:
        return Text("The outcome will follow here.")
    return Text("The outcome cannot follow here, as this chat server is not the one in Sealboard's settings.")


def _ask_to_confirm(command: SlashCommand, row: SealedSecret, plan: Plan, changed: bool) -> Message:
    why = "That is not the current plan" if changed else "This can lose or change data"
    parts: list[Part] = [Text(f"{why}, so {full_name(row)} was not resynced.", bold=True)]
    parts += [Text(cost.text) for cost in plan.costs if cost.risky]
    if plan.consumers:
        parts.append(Text(f"Used by {', '.join(plan.consumers)}."))
    if plan.backup_command:
        parts += [Text("Back the Secret up first:"), Code(plan.backup_command)]
    confirmation = Code(f"{command.trigger} resync {full_name(row)} confirm {plan.digest}")
    return [*parts, Text("To go ahead:"), confirmation, _plan_link(row)]


def _plan_link(row: SealedSecret) -> PageLink:
    return PageLink(page_url("plan", row.cluster.slug, row.namespace, row.name, "resync"), "See the whole plan")
