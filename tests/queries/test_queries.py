import pytest
from django.core.cache import cache
from django.db import connection
from django.http import Http404
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard import queries
from dashboard.access.principal import Principal, Role, Rule
from dashboard.diagnosis.cluster.coverage import Gap, KindGap
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET
from dashboard.diagnosis.verdict import ClusterVerdict
from dashboard.models import Cluster, SealedSecret
from dashboard.polling.storage.rows import as_json
from dashboard.queries import Counts, Filters
from tests.support.sealboard.principals import principal
from tests.support.sealboard.stored import change_info, make_stale, store_recordings
from tests.support.sealboard.two_clusters import (
    DRIFTED,
    FAILED,
    HEALTHY,
    IN_PROD,
    MOVED,
    PROMOTED,
    WARNED,
    store_two_clusters,
)

pytestmark = pytest.mark.django_db
ADMIN = principal()


@pytest.fixture(autouse=True)
def prod(db):
    return store_two_clusters()[0]


def listed(who=ADMIN, **filters):
    return [(row.cluster.slug, row.namespace) for row in queries.sealed_secrets(who, Filters(**filters))]


def test_totals_count_each_state_and_warnings_beside_them():
    counts = queries.summary(ADMIN).counts
    assert counts == Counts(total=8, failed=3, drifted=1, synced=4, warning=1, troubled_objects=5, attention=5)
    assert str(counts) == "8 SealedSecrets: 3 failed, 1 drifted, 1 synced with warnings, 3 synced"


def test_stale_never_counts_as_synced_and_hides_no_failure(prod):
    make_stale(prod)
    summary = queries.summary(ADMIN)
    assert summary.clusters[0].counts == Counts(
        total=6, failed=3, drifted=1, stale=6, troubled_objects=6, troubled_clusters=1, attention=7
    )
    assert summary.clusters[0].counts.segments == [("failed", 3), ("drifted", 1), ("stale-synced", 2)]
    assert summary.text.endswith("No current evidence from prod")
    assert {cluster for cluster, _ in listed(state="synced")} == {"staging"}
    assert queries.item(ADMIN, queries.get_sealed_secret(ADMIN, "prod", HEALTHY, "db")).stale


def test_a_retired_cluster_and_a_second_name_for_one_appear_nowhere(prod):
    for hidden in ({"retired_at": timezone.now()}, {"retired_at": None, "alias_of": prod}):
        Cluster.objects.filter(slug="staging").update(**hidden)
        assert queries.summary(ADMIN).counts.total == 6
        assert queries.fleet(ADMIN).clusters == ["prod"]
        with pytest.raises(Http404):
            queries.get_sealed_secret(ADMIN, "staging", HEALTHY, "db")


@pytest.mark.parametrize(
    ("filters", "namespaces"),
    [
        ({"state": "drifted,pending"}, [DRIFTED]),
        ({"state": "attention"}, [PROMOTED, FAILED, MOVED, DRIFTED, WARNED]),
        ({"finding": "sealed-for-other-name"}, [MOVED]),
        ({"state": "synced", "severity": "warning"}, [WARNED]),
        ({"cluster": "staging"}, [PROMOTED, HEALTHY]),
        ({"q": "DB 2d1"}, [FAILED]),
        ({"q": "76b4/d"}, [DRIFTED]),
        ({"q": "%"}, []),
        ({"q": "te_m"}, []),
        ({"q": "d\0b\udc80"}, []),
        ({"cluster": "typo"}, []),
        ({"cause": "typo"}, []),
    ],
)
def test_filters_narrow_the_list_which_starts_with_the_worst(filters, namespaces):
    assert [namespace for _, namespace in listed(**filters)] == namespaces


def test_every_order_is_total_and_can_be_reversed():
    for sort in queries.SORTS:
        assert listed(sort=sort) == listed(sort=f"-{sort}")[::-1]


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"state": "failed"},
        {"state": "attention,stale,typo"},
        {"cluster": "staging", "q": "team"},
        {"cluster": "prod", "state": "synced"},
    ],
)
def test_each_facets_count_is_what_choosing_it_would_list(prod, filters):
    make_stale(Cluster.objects.get(slug="staging"))
    facets = queries.facets(ADMIN, Filters(**filters))
    assert facets.total_of_states == len(listed(**filters | {"state": ""}))
    assert facets.matching == len(listed(**filters))
    for name in ("cluster", "namespace", "state", "finding"):
        choices = getattr(facets, name)
        assert choices == {value: len(listed(**filters | {name: value})) for value in choices}


def test_cause_groups_hold_all_that_needs_attention_and_lead_to_their_members():
    groups = queries.cause_groups(ADMIN)
    assert [group.state for group in groups] == sorted(
        (g.state for g in groups), key=["failed", "drifted", "synced"].index
    )
    members = [listed(cluster=group.cluster, cause=group.cause) for group in groups]
    assert [len(each) for each in members] == [group.count for group in groups]
    assert sorted(member for each in members for member in each) == sorted(listed(state="attention"))


def test_the_fleet_puts_differences_first():
    page = queries.fleet(ADMIN)
    assert (page.count, page.items[0].namespace, page.items[-1].namespace) == (6, PROMOTED, HEALTHY)
    assert page.items[0].text == "promoted/db: failed in 1, synced in 1"
    assert [cell.presence for cell in page.items[1].cells] == ["present", "absent"]
    assert queries.fleet(ADMIN, limit=2, offset=1).items == page.items[1:3]
    differing = queries.fleet(ADMIN, differing=True)
    assert (differing.count, differing.items) == (5, page.items[:5])


def test_the_fleet_names_the_keys_that_differ():
    SealedSecret.objects.filter(namespace=HEALTHY).update(key_names="password,user")
    SealedSecret.objects.filter(namespace=HEALTHY, cluster__slug="prod").update(key_names="pass", keys_checksum=1)
    (row,) = queries.fleet(ADMIN, namespace=HEALTHY, differing=True).items
    assert (row.cells[0].missing_keys, row.cells[0].extra_keys) == (("password", "user"), ("pass",))


def test_a_manifest_is_not_called_absent_where_nobody_looked():
    def in_staging(who):
        return queries.fleet_row(who, SealedSecret.objects.get(namespace=FAILED)).cells[1].presence

    limited = Principal("bob", "api", (Rule(Role.VIEWER, ("prod",)), Rule(Role.VIEWER, (), (PROMOTED,))))
    assert (in_staging(ADMIN), in_staging(limited)) == ("absent", "unseen")
    make_stale(Cluster.objects.get(slug="staging"))
    assert in_staging(ADMIN) == "unseen"


def test_history_outlives_the_object_and_keeps_to_the_grant():
    assert queries.recent_changes(ADMIN) == []
    store_recordings(*IN_PROD[1:], cluster="prod")
    assert [(change.namespace, change.text) for change in queries.recent_changes(ADMIN)] == [(HEALTHY, "Deleted")]
    assert queries.recent_changes(principal(namespaces=[FAILED])) == []

    row = queries.get_sealed_secret(ADMIN, "prod", HEALTHY, "db", deleted=True)
    entries = queries.timeline(ADMIN, row)
    assert [entry.text for entry in entries if entry.kind == "change"] == ["Deleted", "First seen as synced"]
    assert "event" in {entry.kind for entry in entries}
    assert len(entries) == queries.timeline_length(row)
    assert queries.timeline(ADMIN, row, limit=1, offset=1) == entries[1:2]


def test_each_grant_keeps_its_own_limits():
    mixed = Principal(
        "bob", "api", (Rule(Role.VIEWER, ("prod",), (FAILED,)), Rule(Role.OPERATOR, ("stag*",), ("team-*",)))
    )
    assert listed(mixed) == [("prod", FAILED), ("staging", HEALTHY)]


def test_the_revision_moves_when_a_cluster_goes_stale_without_a_write_of_verdicts(prod):
    before = queries.revision(ADMIN)
    assert queries.revision(ADMIN) == before
    make_stale(prod)
    assert queries.revision(ADMIN) != before


def test_the_number_of_queries_does_not_grow_with_the_fleet():
    def count():
        with CaptureQueriesContext(connection) as made:
            assert [queries.item(ADMIN, row) for row in queries.sealed_secrets(ADMIN)]
            for read in (queries.summary, queries.cause_groups, queries.recent_changes, queries.fleet):
                read(ADMIN)
            queries.facets(ADMIN, Filters())
        return len(made)

    before = count()
    store_recordings("quota", "immutable", "key-added", cluster="third")
    store_recordings("quota", cluster="third")
    assert count() == before


def test_a_manifest_is_not_called_absent_where_listing_its_namespace_is_denied():
    denied = KindGap(kind=SEALED_SECRET, namespace=FAILED, gap=Gap(reason="denied"))
    Cluster.objects.filter(slug="staging").update(verdict_json=as_json(ClusterVerdict(gaps=(denied,))))
    assert queries.fleet_row(ADMIN, SealedSecret.objects.get(namespace=FAILED)).cells[1].presence == "unseen"


@pytest.mark.parametrize("limit", ["stale", "denied", "not listed", "not granted"])
@pytest.mark.parametrize("namespace", [FAILED, HEALTHY])
def test_the_filter_for_differences_agrees_with_the_cells(limit, namespace):
    store_recordings("foreign-key", cluster="third")
    who = ADMIN
    if limit == "stale":
        make_stale(Cluster.objects.get(slug="staging"))
    elif limit == "denied":
        denied = KindGap(kind=SEALED_SECRET, namespace=namespace, gap=Gap(reason="denied"))
        Cluster.objects.filter(slug="staging").update(verdict_json=as_json(ClusterVerdict(gaps=(denied,))))
    elif limit == "not listed":
        change_info("staging", namespaces=(PROMOTED, HEALTHY, namespace))
    else:
        who = Principal("bob", "api", (Rule(Role.VIEWER, ("prod", "third")), Rule(Role.VIEWER, (), (namespace,))))

    differing = queries.fleet(who, differing=True).items
    assert differing == [row for row in queries.fleet(who).items if row.differs]
    assert (FAILED in [row.namespace for row in differing]) == (
        (limit, namespace) in [("denied", HEALTHY), ("not listed", FAILED), ("not granted", FAILED)]
    )


def test_without_a_fresh_cluster_only_states_and_keys_can_differ():
    Cluster.objects.update(fresh_until=timezone.now())
    assert [row.namespace for row in queries.fleet(ADMIN, differing=True).items] == [PROMOTED]
    for nothing_visible in (principal(namespaces=["nowhere"]), principal(clusters=["nowhere"])):
        assert queries.fleet(nothing_visible, differing=True).count == 0


def test_a_cluster_between_two_granted_ones_stays_hidden():
    store_recordings("healthy", cluster="third")
    assert {cluster for cluster, _ in listed(principal(clusters=["prod", "third"]))} == {"prod", "third"}


def test_a_cached_order_serves_no_other_grant_or_question():
    assert queries.fleet(ADMIN).count == 6
    assert queries.fleet(principal(namespaces=[FAILED])).count == 1
    assert queries.fleet(principal(clusters=["staging"])).count == 2
    assert queries.fleet(ADMIN, q=FAILED).count == queries.fleet(ADMIN, namespace=FAILED).count == 1
    assert queries.fleet(ADMIN, offset=6).items == []


def test_cached_counts_follow_the_grant_the_verdicts_and_the_clock(prod):
    def synced(who=ADMIN):
        count = queries.count_sealed_secrets(who, Filters(state="synced"))
        assert queries.facets(who, Filters(state="synced")).matching == count
        return count

    assert (synced(), synced(principal(namespaces=[HEALTHY])), synced(principal(namespaces=[FAILED]))) == (4, 2, 0)
    store_recordings(*IN_PROD[1:], cluster="prod")
    assert synced() == 3
    Cluster.objects.filter(pk=prod.pk).update(fresh_until=timezone.now())  # as when its poller dies: no new revision
    assert synced() == 2


def test_a_cached_order_does_not_keep_a_cluster_fresh(prod):
    assert not any(row.cells[0].stale for row in queries.fleet(ADMIN).items)
    Cluster.objects.filter(pk=prod.pk).update(fresh_until=timezone.now())
    assert all(row.cells[0].stale for row in queries.fleet(ADMIN).items)


@pytest.mark.parametrize("filters", [{}, {"state": "attention"}, {"cluster": "prod", "q": "team"}])
def test_counts_after_a_change_equal_those_from_an_empty_cache(filters):
    def counts():
        return queries.facets(ADMIN, Filters(**filters)), queries.count_sealed_secrets(ADMIN, Filters(**filters))

    for recordings, cluster in ((IN_PROD[2:], "prod"), (["quota", "healthy"], "staging"), (IN_PROD, "prod")):
        before = counts()
        polled_at = Cluster.objects.get(slug=cluster).listed_at
        store_recordings(*recordings, cluster=cluster)
        Cluster.objects.filter(slug=cluster).update(listed_at=polled_at)  # as if a watch had brought the change
        after = counts()
        cache.clear()
        assert before != after == counts()
