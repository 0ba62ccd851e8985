"""Who edited what, who is affected, and since when."""

from datetime import timedelta

import pytest
from django.utils import timezone
from msgspec.structs import replace

from dashboard.diagnosis.cluster.coverage import Gap
from dashboard.diagnosis.objects.kinds import STATEFUL_SET
from dashboard.diagnosis.objects.snapshot import SECRET
from dashboard.models import SealedSecret
from tests.diagnosis import builders as b
from tests.support.sealboard.principals import token_client
from tests.web.reading import Page, text_of
from tests.web.scenes import DB_PAGE, poll


def history(kind):
    """Oldest first."""
    entries = token_client("viewer").get(f"/api/v1{DB_PAGE}/history").json()["items"]
    return [entry for entry in reversed(entries) if entry["kind"] == kind]


def changes():
    return [entry["text"] for entry in history("change")]


def edits():
    return [(entry["writer"], entry["keys"]) for entry in history("edit")]


def since_the_start(*failures):
    return replace(b.status(*failures), transitioned_at=b.at(0))


def is_dated_now():
    return timezone.now() - SealedSecret.objects.get().state_since < timedelta(hours=1)


@pytest.fixture
def scene():
    """Synced since long ago."""
    healthy = b.Scene(b.sealed(status=since_the_start()), b.secret())
    poll(healthy)
    assert not is_dated_now()
    return healthy


def test_each_key_blames_its_own_writer_and_each_edit_outlasts_the_fix(admin, scene):
    alice, bob = b.write("alice", 100, ["password"]), b.write("bob", 200, ["username"])
    poll(scene.put(b.secret(alice)))
    poll(scene.put(b.secret(alice, bob)))
    badges = [text_of(each) for each in Page(admin.get(DB_PAGE)).having("badge", within="keys")]
    assert badges == ["Secret edited by alice", "Secret edited by bob"]

    poll(scene.put(b.sealed(generation=2, when=300), b.secret(when=300)))
    assert SealedSecret.objects.get().state == "synced"
    assert edits() == [("alice", ["password"]), ("bob", ["username"])]
    for text in (Page(admin.get(DB_PAGE)).text("timeline"), Page(admin.get("/")).text("side")):
        assert "Secret edited by alice: password" in text
        assert "Secret edited by bob: username" in text


def test_one_writer_gets_an_entry_for_each_write_with_the_keys_that_it_took(scene):
    for when, keys in ((100, ["password"]), (200, ["password"]), (300, ["password", "username"])):
        poll(scene.put(b.secret(b.write("alice", when, keys))))
    assert edits() == [("alice", ["password"]), ("alice", ["password"]), ("alice", ["username"])]


@pytest.mark.parametrize(("keys", "fields"), [(["password"], ["labels"]), (["password", "username"], [])])
def test_a_second_write_blames_no_key_that_it_may_have_left_alone(scene, keys, fields):
    poll(scene.put(b.secret(b.write("alice", 100, keys))))
    poll(scene.put(b.secret(b.write("alice", 200, keys, fields))))
    first, second = (entry["text"] for entry in history("edit"))
    assert first.startswith("Secret edited by alice")
    assert second.startswith("Secret written again by alice")
    assert second.endswith("What changed is not recorded")


def test_each_removed_key_is_an_edit_by_an_unknown_writer(scene):
    for left in (["username"], ["username"], []):
        poll(scene.put(b.secret(keys=left)))
    assert edits() == [("", ["password"]), ("", ["username"])]
    assert history("edit")[0]["text"] == "Secret edited: someone removed password"


def test_a_key_that_the_spec_drops_or_gains_is_no_edit(scene):
    poll(scene.put(b.sealed(generation=2, when=100, items=(b.item("username"), b.item("token")))))
    poll(scene.put(b.secret(when=100, keys=("token", "username"))))
    assert edits() == []


def test_a_hotfix_of_a_failed_object_is_in_the_timeline(scene):
    poll(scene.put(b.sealed(b.DECRYPT, generation=2, when=100)))
    poll(scene.put(b.secret(b.write("alice", 200, ["password"]))))
    assert SealedSecret.objects.get().state == "failed"
    assert edits() == [("alice", ["password"])]


def test_an_added_key_is_an_edit_too(scene):
    poll(scene.put(b.secret(b.write("alice", 100, ["extra"]), keys=(*b.KEYS, "extra"))))
    assert edits() == [("alice", ["extra"])]


def test_an_edit_is_not_told_again_after_secrets_could_not_be_read(scene):
    edited = b.secret(b.write("alice", 100, ["password"]))
    poll(scene.put(edited))
    poll(scene.gap(SECRET, Gap(reason="denied")))
    assert SealedSecret.objects.get().state != "synced"
    poll(b.Scene(b.sealed(), edited))
    assert edits() == [("alice", ["password"])]


def test_an_edit_from_before_the_first_poll_is_in_the_timeline_and_is_no_news(admin):
    poll(b.Scene(b.sealed(), b.secret(b.write("alice", 100, ["password"]))))
    assert edits() == [("alice", ["password"])]
    assert "Nothing has changed" in Page(admin.get("/")).text("side")


def test_the_broken_consumer_comes_first_and_apart(admin, scene):
    healthy = [b.workload(b.env(), name=f"api-{number}") for number in range(6)]
    poll(scene.put(*healthy, b.workload(b.env("token"), kind=STATEFUL_SET, name="zoo")))
    page = Page(admin.get(DB_PAGE))
    assert page.text("broken") == "Who is affected: StatefulSet zoo (a workload needs a key that is not sealed)"
    assert page.text("other-users").startswith("Also using this Secret: Deployment api-0")
    assert page.text("other-users").endswith("and 2 more Deployment api-4, Deployment api-5")
    first, *others = token_client("viewer").get(f"/api/v1{DB_PAGE}").json()["consumers"]
    assert (first["name"], first["fault"], {each["fault"] for each in others}) == (
        "zoo",
        "consumer-key-missing",
        {None},
    )


def test_a_missing_secret_breaks_only_those_who_require_it(admin, scene):
    scene.put(b.workload(b.env(optional=True), name="api"), b.workload(b.env(), name="web"))
    poll(scene.remove(b.secret()))
    page = Page(admin.get(DB_PAGE))
    assert page.text("broken") == "Who is affected: Deployment web (Secret is missing)"
    assert page.text("other-users") == "Also using this Secret: Deployment api"


def test_the_entry_of_a_new_error_has_no_tick(admin, scene):
    poll(scene.put(b.workload(b.env("token"))))
    assert history("change")[-1]["found"] == ["consumer-key-missing"]
    icons = [each.get("href") for each in Page(admin.get(DB_PAGE)).find("timeline").iter("use")]
    assert icons == ["#icon-warning", "#icon-synced"]


def test_a_new_error_on_a_long_synced_object_is_dated_from_when_it_came(scene):
    poll(scene.put(b.workload(b.env())))
    assert not is_dated_now()
    poll(scene.put(b.workload(b.env("token"))))
    assert is_dated_now()


def test_an_error_that_the_first_poll_finds_is_not_dated_from_the_unseal():
    poll(b.Scene(b.sealed(status=since_the_start()), b.secret(), b.workload(b.env("token"))))
    assert is_dated_now()


@pytest.mark.parametrize(("failure", "is_new"), [(b.DECRYPT, False), (b.NOT_MANAGED, True)])
def test_a_failure_keeps_its_date_until_its_cause_changes(failure, is_new):
    scene = b.Scene(b.sealed(status=since_the_start(b.DECRYPT)))
    poll(scene)
    poll(scene.put(b.sealed(failure, generation=2, when=100), b.foreign_secret()))
    assert is_dated_now() == is_new


def test_a_replaced_object_is_deleted_and_created_with_a_new_date(scene):
    poll(scene.put(b.sealed(uid="another", when=100, created_at=b.at(100)), b.secret(when=100, owners=())))
    assert [text.split(";")[0] for text in changes()] == ["First seen as synced", "Deleted", "Created, synced"]
    assert is_dated_now()


def test_an_apply_is_one_entry_once_it_has_an_outcome(scene):
    poll(scene.put(b.sealed(generation=2, when=700, status=b.status())), 700)
    assert changes()[1:] == ["Went from synced to pending at generation 2"]
    poll(scene.put(b.sealed(generation=2, when=701), b.secret(when=701)), 701)
    assert changes()[1:] == ["Still synced at generation 2"]


def test_a_wait_that_became_a_warning_stays_in_the_timeline_and_keeps_its_date(scene):
    poll(scene.put(b.sealed(generation=2, when=700, status=b.status())), 700)
    since = SealedSecret.objects.get().state_since
    poll(scene, 900)
    assert SealedSecret.objects.get().state_since == since
    poll(scene.put(b.sealed(generation=2, when=901), b.secret(when=901)), 901)
    assert changes()[1:] == [
        "Went from synced to pending at generation 2",
        "Still pending at generation 2; found: generation not observed",
        "Went from pending to synced at generation 2; gone: generation not observed",
    ]
