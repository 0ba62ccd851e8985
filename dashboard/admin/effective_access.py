"""Describes what a user, a group or a token may do, and where each of its grants comes from."""

from django.conf import settings
from django.contrib.auth.models import Group, User

from dashboard.access.principal import Rule
from dashboard.models import Token

Holder = User | Group | Token


def access_of(holder: Holder) -> list[str]:
    grants = _grants_of(holder)
    if reason := why_inactive(holder):
        return [f"no access: {reason}", *(f"not in effect: {grant}" for grant in grants)]
    return grants or ["no access"]


def why_inactive(holder: Holder) -> str:
    if isinstance(holder, Token) and holder.status != "active":
        return holder.status
    return "switched off" if isinstance(holder, User) and not holder.is_active else ""


def _grants_of(holder: Holder) -> list[str]:
    own = [str(grant) for grant in holder.grants.all()]
    if isinstance(holder, Token):
        return own
    if isinstance(holder, Group):
        return own + [f"{rule} (from the settings)" for rule in _configured(holder)]
    lines = ["admin of everything (as a superuser)", *own] if holder.is_superuser else own
    for group in holder.groups.all():
        lines += [f"{grant} (through the group {group})" for grant in group.grants.all()]
        lines += [f"{rule} (from the settings, through the group {group})" for rule in _configured(group)]
    return lines


def granted_without_a_row() -> list[str]:
    superusers = User.objects.filter(is_superuser=True, is_active=True).order_by("username")
    return [
        *(f"The user {user}: admin of everything (as a superuser)" for user in superusers),
        *(f"The group {each.group}: {Rule.configured(each)} (from the settings)" for each in settings.SEALBOARD.grants),
    ]


def _configured(group: Group) -> list[Rule]:
    return [Rule.configured(grant) for grant in settings.SEALBOARD.grants if grant.group == group.name]
