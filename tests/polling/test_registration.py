from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.config import load
from dashboard.kube.sources import Source
from dashboard.models import Cluster
from dashboard.polling import registration, retention
from dashboard.polling.lease import Lease
from tests.support.sealboard.stored import store_recordings

pytestmark = pytest.mark.django_db


def register(*names, **fields):
    registration.register({name: Source(name=name, **fields) for name in names})


def shown():
    return list(Cluster.objects.shown().values_list("slug", flat=True))


def first_contact(slug, identity):
    return registration.pin(Lease.acquire(slug, 60), identity, "https://server")


def test_registering_the_same_clusters_again_writes_nothing(django_assert_num_queries):
    register("dev", "prod")
    with django_assert_num_queries(1):
        register("dev", "prod")


def test_a_cluster_that_is_left_out_is_shown_as_stale_and_never_expires(django_assert_num_queries):
    prod = store_recordings("healthy")
    register("dev")
    retention.prune(timezone.now() + timedelta(days=1000))
    prod = Cluster.objects.get(pk=prod.pk)
    assert (shown(), prod.is_stale(), prod.findings[0].code) == (["dev", "prod"], True, "cluster-left-out")
    assert prod.sealed_secrets.count() == 1
    assert Lease.acquire("prod", 60) is None
    with django_assert_num_queries(1):
        register("dev")
    register("dev", "prod")
    assert Lease.acquire("prod", 60).cluster.left_out_at is None


def test_each_start_warns_of_a_cluster_that_was_left_out_earlier(caplog):
    Cluster.objects.create(slug="earlier", kind="live", left_out_at=timezone.now())
    register("dev")
    assert caplog.text.count("sealboard cluster retire earlier") == 1


def test_a_retired_cluster_is_hidden_and_comes_back_stale_when_it_is_named_again():
    prod = store_recordings("healthy")
    register("dev")
    registration.retire(prod)
    register("dev")
    assert shown() == ["dev"]
    register("dev", "prod")
    assert Cluster.objects.shown().get(pk=prod.pk).is_stale()
    assert prod.sealed_secrets.count() == 1


@pytest.mark.parametrize(
    ("text", "flags", "dropped"),
    [
        ("[clusters.dev]", {}, True),
        ('contexts = ["dev"]', {}, True),
        ("[clusters.dev]\n[clusters.prod]", {"contexts": ["dev"]}, False),
        ("[clusters.dev]\n[clusters.prod]", {"dumps": ["dev.json"]}, False),
        ("[clusters.dev]\n[clusters.prod]", {"example": True}, False),
        ("all_contexts = true\n[clusters.dev]", {}, False),
        ("status_only = true", {}, False),
    ],
)
def test_only_a_settings_file_that_lists_the_clusters_retires_the_others(settings, tmp_path, text, flags, dropped):
    store_recordings("healthy")
    (tmp_path / "sealboard.toml").write_text(text)
    settings.SEALBOARD = load(flags, tmp_path / "sealboard.toml")
    register("dev")
    assert shown() == (["dev"] if dropped else ["dev", "prod"])


def test_a_dump_that_is_no_longer_named_is_hidden():
    register("ticket", dump="ticket.json")
    register("dev")
    assert shown() == ["dev"]


def test_a_renamed_context_takes_over_the_cluster_that_was_left_out():
    prod = store_recordings("healthy")
    register("production")
    first_contact("production", prod.identity)
    assert list(Cluster.objects.values_list("pk", "slug", "left_out_at")) == [(prod.pk, "production", None)]


def test_two_contexts_with_one_identity_are_one_cluster_until_the_first_is_dropped():
    register("admin", "viewer")
    assert first_contact("admin", "uid")
    assert not first_contact("viewer", "uid")
    assert shown() == ["admin"]
    original = Cluster.objects.get(slug="admin").pk
    register("viewer")
    first_contact("viewer", "uid")
    assert [(row.pk, row.slug) for row in Cluster.objects.all()] == [(original, "viewer")]


def test_a_dump_of_the_same_name_does_not_replace_a_live_clusters_history():
    live = store_recordings("healthy")
    register("prod", dump="prod.json")
    assert Cluster.objects.shown().get(slug="prod") != live
    assert Cluster.objects.shown().get(pk=live.pk).left_out_at
    register("prod")
    first_contact("prod", live.identity)
    assert Cluster.objects.shown().get() == live


def test_only_the_identity_that_the_admin_saw_is_accepted():
    store_recordings("healthy")
    Cluster.objects.update(changed_identity="second")
    seen = Cluster.objects.get()
    Cluster.objects.update(changed_identity="third")
    assert not registration.accept_identity(seen)
    assert registration.accept_identity(Cluster.objects.get())
    assert Cluster.objects.values_list("identity", "changed_identity").get() == ("third", "")
