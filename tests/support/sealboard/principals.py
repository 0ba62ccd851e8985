"""Principals, and clients that come as one. Each takes a role's name and, optionally, its limits."""

from itertools import count

from django.contrib.auth.models import User
from django.test import Client

from dashboard.access.principal import Principal, Role, Rule
from dashboard.access.tokens import create_token
from dashboard.models import Grant

_numbers = count(1)


def _rule(role, clusters, namespaces):
    return Rule(Role[role.upper()], tuple(clusters), tuple(namespaces))


def principal(role="admin", clusters=(), namespaces=(), *, name="alice", via="browser"):
    return Principal(name, via, (_rule(role, clusters, namespaces),))


def make_user(role="admin", clusters=(), namespaces=(), *, name=None, password=None):
    """With the role None, the user has no grant."""
    user = User.objects.create_user(name or f"{role}-{next(_numbers)}", password=password)
    if role:
        Grant.objects.create(
            user=user, role=Role[role.upper()], clusters=",".join(clusters), namespaces=",".join(namespaces)
        )
    return user


def make_token(role="admin", clusters=(), namespaces=(), *, name=None):
    secret = create_token(name or f"{role}-bot", _rule(role or "viewer", clusters, namespaces))
    if not role:
        Grant.objects.latest("pk").delete()
    return secret


def browser_client(role="admin", clusters=(), namespaces=(), *, name=None, **options):
    client = Client(**options)
    client.force_login(make_user(role, clusters, namespaces, name=name))
    return client


def token_client(role="admin", clusters=(), namespaces=(), *, name=None, **options):
    return Client(headers={"Authorization": f"Bearer {make_token(role, clusters, namespaces, name=name)}"}, **options)
