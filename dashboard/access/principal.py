"""Whoever makes a request (a user, a token or a chat user), and the checks of what they may do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest

from dashboard.access.patterns import any_of, is_unlimited, matches, matching
from dashboard.config.access import GrantConfig
from dashboard.models.access import Grant, Role, Token, describe_grant, split_patterns

__all__ = ["Principal", "Role", "Rule", "Via", "principal_of"]

Via = Literal["browser", "admin", "api", "chat"]


@dataclass(frozen=True)
class Rule:
    """One grant, from the database or the settings. An empty tuple of patterns means no limit."""

    role: Role
    clusters: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()

    @classmethod
    def stored(cls, grant: Grant) -> Self:
        return cls(Role(grant.role), split_patterns(grant.clusters), split_patterns(grant.namespaces))

    @classmethod
    def configured(cls, grant: GrantConfig) -> Self:
        return cls(Role[grant.role.upper()], grant.clusters, grant.namespaces)

    def __str__(self) -> str:
        return describe_grant(self.role, self.clusters, self.namespaces)


@dataclass(frozen=True)
class Principal:
    name: str
    via: Via
    rules: tuple[Rule, ...] = ()
    account: str = ""

    @classmethod
    def for_user(cls, user: User, via: Via = "browser") -> Self:
        if user.is_superuser:
            return cls(user.username, via, (Rule(Role.ADMIN),), f"user:{user.pk}")
        groups = dict(user.groups.values_list("name", "pk"))
        stored = Grant.objects.filter(Q(user=user) | Q(group__in=groups.values()))
        configured = (grant for grant in settings.SEALBOARD.grants if grant.group in groups)
        return cls(
            user.username, via, (*map(Rule.stored, stored), *map(Rule.configured, configured)), f"user:{user.pk}"
        )

    @classmethod
    def for_token(cls, token: Token) -> Self:
        return cls(token.name, "api", tuple(map(Rule.stored, token.grants.all())), f"token:{token.pk}")

    @classmethod
    def configured(cls, name: str, via: Via, grants: Iterable[GrantConfig], account: str = "") -> Self:
        return cls(name, via, tuple(map(Rule.configured, grants)), account)

    @classmethod
    def from_key(cls, key: str, via: Via) -> Self | None:
        """Looks up the current grants, for work that runs later. None if the user or token is no longer valid."""
        kind, _, pk = key.partition(":")
        if kind == "user":
            user = User.objects.filter(pk=pk, is_active=True).first()
            return cls.for_user(user, via) if user else None
        if kind == "token":
            token = Token.objects.usable().filter(pk=pk).first()
            return cls.for_token(token) if token else None
        grants = settings.SEALBOARD.chat.grants_of(key) if kind == "chat" else ()
        return cls.configured(key, via, grants, key) if grants else None

    @property
    def key(self) -> str:
        """Unique even when two principals have the same name, as a token and its replacement may."""
        return self.account or f"{self.via}:{self.name}"

    def can(self, role: Role, cluster_slug: str, namespace: str = "") -> bool:
        """Without a namespace, the role is needed in every namespace of the cluster."""
        return any(matches(rule.namespaces, namespace) for rule in self.rules_in(cluster_slug, role))

    def can_see(self, cluster_slug: str, namespace: str) -> bool:
        return self.can(Role.VIEWER, cluster_slug, namespace)

    def can_anywhere(self, role: Role) -> bool:
        return any(rule.role >= role for rule in self.rules)

    @property
    def can_administer(self) -> bool:
        """Whether to show the link to the Django admin, where a viewer could only read."""
        return self.can_anywhere(Role.OPERATOR)

    @property
    def is_unlimited_admin(self) -> bool:
        return any(
            rule.role is Role.ADMIN and is_unlimited(rule.clusters) and is_unlimited(rule.namespaces)
            for rule in self.rules
        )

    def rules_in(self, cluster_slug: str, role: Role = Role.VIEWER) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.role >= role and matches(rule.clusters, cluster_slug))

    def q(self, role: Role = Role.VIEWER, *, cluster: str = "cluster__slug", namespace: str = "namespace") -> Q:
        """The same test as `can`, as a filter. `cluster` and `namespace` name the model's fields."""
        return any_of(
            matching(cluster, rule.clusters) & matching(namespace, rule.namespaces)
            for rule in self.rules
            if rule.role >= role
        )


def principal_of(request: HttpRequest) -> Principal:
    """`AccessMiddleware` sets it on every request to a view that is not public."""
    principal: Principal = request.principal  # type: ignore[attr-defined]
    return principal
