"""Finds or creates the local user for someone who signed in through the provider, and updates their groups."""

import re
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import transaction

from dashboard.access.sign_in.links import LINK_USER
from dashboard.models import AuditEntry, OidcIdentity


@transaction.atomic
def user_for(issuer: str, claims: dict[str, Any], groups_claim: str) -> User:
    """Matches by issuer and subject only, because a person could change their name or email to someone else's."""
    identity = OidcIdentity.objects.filter(issuer=issuer, subject=claims["sub"]).first()
    if identity is None:
        user = User.objects.create_user(_free_username(claims))
        identity = OidcIdentity.objects.create(issuer=issuer, subject=claims["sub"], user=user)
        _audit("user.create", f"{user}: first sign-in through {issuer}")
    named = claims.get(groups_claim) or []
    _set_groups(
        identity.user, {name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str)}
    )
    return identity.user


def _set_groups(user: User, names: set[str]) -> None:
    for name in names & {grant.group for grant in settings.SEALBOARD.grants}:
        Group.objects.get_or_create(name=name)
    before, after = set(user.groups.all()), {group for group in Group.objects.all() if group.name in names}
    if before != after:
        user.groups.set(after)
        changes = {"joined": after - before, "left": before - after}
        summary = "; ".join(
            f"{verb} {', '.join(sorted(map(str, groups)))}" for verb, groups in changes.items() if groups
        )
        _audit("user.change", f"{user}: {summary}, as the provider says")


def _free_username(claims: dict[str, Any]) -> str:
    wanted = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    base = name = re.sub(r"[^\w.@+-]", "_", wanted, flags=re.ASCII)[:140]
    number = 1
    while name == LINK_USER or User.objects.filter(username__iexact=name).exists():
        number += 1
        name = f"{base}-{number}"
    return name


def _audit(event: str, detail: str) -> None:
    AuditEntry.record("single sign-on", "browser", event, "succeeded", detail=detail)
