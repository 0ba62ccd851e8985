from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.access.principal import Principal, Role, Rule
from dashboard.config.access import GroupGrantConfig
from dashboard.models import AuditEntry, Grant, Token
from tests.support.sealboard.principals import make_token, make_user, principal


def test_a_role_includes_those_below_it():
    operator = principal("operator")
    assert [operator.can(role, "prod", "shop") for role in Role] == [True, True, False]


def test_a_namespace_pattern_never_covers_the_whole_cluster():
    assert not principal(namespaces=["team-*"]).can_see("prod", "")
    assert not principal(namespaces=["**"]).can_see("prod", "")
    assert principal(namespaces=["*"]).can_see("prod", "")


def test_the_limits_of_two_grants_do_not_mix():
    both = Principal("bob", "api", (Rule(Role.ADMIN, ("dev",), ("shop",)), Rule(Role.VIEWER, ("prod",), ("bank",))))
    assert both.can(Role.ADMIN, "dev", "shop")
    assert not both.can(Role.OPERATOR, "prod", "bank")
    assert not both.can_see("dev", "bank")
    assert not both.can_see("prod", "shop")


@pytest.mark.parametrize(
    ("who", "unlimited"),
    [
        (principal("admin"), True),
        (principal("operator"), False),
        (principal("admin", clusters=["prod"]), False),
        (principal("admin", namespaces=["team-*"]), False),
    ],
)
def test_only_an_admin_without_limits_is_unlimited(who, unlimited):
    assert who.is_unlimited_admin is unlimited


PATTERNS = st.lists(st.text("ab_*", min_size=1, max_size=3), max_size=2).map(tuple)
RULES = st.lists(st.builds(Rule, st.sampled_from(Role), PATTERNS, PATTERNS), max_size=3).map(tuple)


@pytest.mark.django_db
def test_the_database_filter_agrees_with_the_check_in_python():
    names = ["a", "b", "A", "ab", "a_", "ba", "aab", "a%"]
    places = [(cluster, namespace) for cluster in names for namespace in ("", *names)]
    AuditEntry.objects.bulk_create(AuditEntry(cluster=cluster, namespace=namespace) for cluster, namespace in places)

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(RULES, st.sampled_from(Role))
    def agrees(rules, role):
        who = Principal("bob", "api", rules)
        found = AuditEntry.objects.filter(who.q(role, cluster="cluster")).values_list("cluster", "namespace")
        assert set(found) == {place for place in places if who.can(role, *place)}

    agrees()


@pytest.mark.django_db
def test_a_user_has_their_own_grants_their_groups_and_those_in_the_settings(settings):
    user = make_user("viewer", namespaces=["own"])
    sre, other = Group.objects.create(name="sre"), Group.objects.create(name="other")
    user.groups.add(sre)
    Grant.objects.create(group=sre, role=Role.OPERATOR, namespaces="stored")
    Grant.objects.create(group=other, role=Role.ADMIN)
    grants = (
        GroupGrantConfig(group="sre", role="admin", namespaces=["configured"]),
        GroupGrantConfig(group="other", role="admin"),
    )
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"grants": grants})

    assert set(Principal.for_user(user).rules) == {
        Rule(Role.VIEWER, (), ("own",)),
        Rule(Role.OPERATOR, (), ("stored",)),
        Rule(Role.ADMIN, (), ("configured",)),
    }


@pytest.mark.django_db
def test_a_key_stops_resolving_once_its_holder_is_no_longer_good():
    user = make_user("operator")
    make_token("viewer")
    keys = [Principal.for_user(user).key, Principal.for_token(Token.objects.get()).key]
    assert [Principal.from_key(key, "api").rules for key in keys] == [(Rule(Role.OPERATOR),), (Rule(Role.VIEWER),)]

    user.is_active = False
    user.save()
    Token.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert [Principal.from_key(key, "api") for key in keys] == [None, None]


@pytest.mark.django_db
@pytest.mark.parametrize("namespaces", [",", "Team-*", "a?", "[a-z]*", "a/b"])
def test_a_grant_with_a_bad_pattern_is_refused(namespaces):
    with pytest.raises(ValidationError, match="namespaces"):
        Grant(user=make_user(None), namespaces=namespaces).full_clean()


@pytest.mark.django_db
def test_a_grant_needs_exactly_one_holder():
    with pytest.raises(IntegrityError):
        Grant.objects.create(user=make_user(None), group=Group.objects.create(name="sre"))
