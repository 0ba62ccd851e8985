import re

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from dashboard.models import Action, AuditEntry, Cluster, SealedSecret, Token
from tests.actions.helpers import on_secret, stored
from tests.support.sealboard.principals import browser_client, make_user
from tests.support.sealboard.stored import make_stale
from tests.support.sealboard.two_clusters import DRIFTED, HEALTHY, store_two_clusters

pytestmark = pytest.mark.django_db
ROWS, CLUSTERS = "/admin/dashboard/sealedsecret/", "/admin/dashboard/cluster/"


def one_grant(**fields):
    fields = {"clusters": "*", "namespaces": "*"} | fields
    return {"grants-TOTAL_FORMS": 1, "grants-INITIAL_FORMS": 0} | {f"grants-0-{k}": v for k, v in fields.items()}


def act(client, page, action, *rows):
    return client.post(page, {"action": action, "index": 0, "_selected_action": [row.pk for row in rows]}, follow=True)


def confirm(client, page, asked):
    fields = {}
    for name, value in asked.context["hidden"]:
        fields.setdefault(name, []).append(value)
    return client.post(page, fields, follow=True)


@pytest.mark.parametrize(("namespaces", "visible"), [("*", 8), (HEALTHY, 2)])
def test_a_new_token_is_shown_once_and_works_within_its_grant(namespaces, visible):
    store_two_clusters()
    client = browser_client(name="root")
    shown = client.post(
        "/admin/dashboard/token/add/", {"name": "ci", "lifetime": 90} | one_grant(role=1, namespaces=namespaces)
    )
    (secret,) = re.findall(r"sealboard_[\w-]{43}", shown.text)
    bot = Client(headers={"Authorization": f"Bearer {secret}"})
    assert bot.get("/api/v1/summary").json()["counts"]["total"] == visible
    assert secret not in client.get(f"/admin/dashboard/token/{Token.objects.get().pk}/change/").text

    act(client, "/admin/dashboard/token/", "revoke", Token.objects.get())
    assert bot.get("/api/v1/summary").status_code == 401
    assert [(each.actor, each.via, each.event) for each in AuditEntry.objects.all()] == [
        ("root", "admin", "token.revoke"),
        ("root", "admin", "token.create"),
    ]


def test_a_user_is_added_with_a_password_and_a_grant():
    password = {"usable_password": "true", "password1": "correct horse battery", "password2": "correct horse battery"}
    browser_client().post("/admin/auth/user/add/", {"username": "bob"} | password | one_grant(role=2, clusters="dev"))
    assert Client().post("/sign-in", {"username": "bob", "password": password["password1"]}).url == "/"
    assert AuditEntry.objects.get().detail == "bob: operator of all namespaces in dev"


def test_a_groups_grant_is_checked_and_its_deletion_audited():
    client = browser_client()
    refused = client.post("/admin/auth/group/add/", {"name": "sre"} | one_grant(role=3, namespaces="Team?"))
    assert "is not a name or pattern" in refused.text
    client.post("/admin/auth/group/add/", {"name": "sre"} | one_grant(role=3, namespaces="team-*"))
    client.post(f"/admin/auth/group/{Group.objects.get().pk}/delete/", {"post": "yes"})
    assert not Group.objects.exists()
    assert (AuditEntry.objects.first().event, AuditEntry.objects.first().detail) == (
        "group.delete",
        "sre: admin of team-* in all clusters",
    )


def test_a_grant_for_nobody_is_refused_in_words():
    refused = browser_client().post("/admin/dashboard/grant/add/", {"role": 1, "clusters": "*", "namespaces": "*"})
    assert "exactly one user, group or token" in refused.text


def test_the_staff_flag_opens_nothing(client):
    client.force_login(make_user(None))
    User.objects.update(is_staff=True)
    assert client.get("/admin/", follow=True).status_code == 403


def test_a_stale_row_is_not_shown_or_filtered_as_synced():
    for cluster in store_two_clusters():
        make_stale(cluster)
    client = browser_client("viewer")
    assert "stale (last seen synced)" in client.get(ROWS).text
    assert client.get(f"{ROWS}?state=synced").context["cl"].result_count == 0


def test_a_resync_that_loses_an_edit_is_confirmed_first(settings):
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"allow_actions": ("resync",)})
    store_two_clusters()
    client = browser_client("operator", name="olga")
    asked = act(client, ROWS, "resync", SealedSecret.objects.get(namespace=DRIFTED))
    assert "can lose or change data" in asked.text
    assert not Action.objects.exists()

    assert "Follow it" in confirm(client, ROWS, asked).text
    assert Action.objects.values_list("type", "namespace", "actor", "via").get() == ("resync", DRIFTED, "olga", "admin")


def test_a_confirmation_of_a_plan_that_has_changed_since_does_nothing_and_says_so(settings):
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"allow_actions": ("resync",)})
    client = browser_client("operator")
    asked = act(client, ROWS, "resync", stored("value-edited"))
    assert "Nothing was done" not in asked.text

    stored("value-edited", on_secret(resourceVersion="9001"))
    asked_again = confirm(client, ROWS, asked)

    assert "Nothing was done, because the plan changed" in asked_again.text
    assert not Action.objects.exists()
    assert "Follow it" in confirm(client, ROWS, asked_again).text


def test_an_action_reaches_only_rows_within_the_role_and_only_when_switched_on():
    prod, _ = store_two_clusters()
    rows = SealedSecret.objects.all()
    act(browser_client("viewer"), ROWS, "refresh", *rows)
    assert "--allow-actions" in act(browser_client("admin"), ROWS, "resync", *rows).text
    limited = browser_client("operator", ["prod"], [HEALTHY])
    assert "takes the operator role" in act(limited, CLUSTERS, "refresh", prod).text
    assert not Action.objects.exists()

    act(limited, ROWS, "refresh", *rows)
    assert Action.objects.values_list("cluster__slug", "namespace").get() == ("prod", HEALTHY)


@pytest.mark.parametrize(
    ("namespaces", "meanwhile", "outcome", "identity"),
    [
        ((), "rebuilt", "succeeded", "rebuilt"),
        ((), "a-third-one", "refused", "identity-of-prod"),
        ((HEALTHY,), "rebuilt", "forbidden", "identity-of-prod"),
    ],
)
def test_a_changed_identity_is_accepted_only_as_shown_by_an_admin_of_the_cluster(
    namespaces, meanwhile, outcome, identity
):
    prod, _ = store_two_clusters()
    client, clusters = browser_client("admin", ["prod"], namespaces), Cluster.objects.filter(pk=prod.pk)
    clusters.update(changed_identity="rebuilt")
    asked = act(client, CLUSTERS, "accept", prod)
    assert "was identity-of-prod, is now rebuilt" in asked.text

    clusters.update(changed_identity=meanwhile)
    confirm(client, CLUSTERS, asked)
    assert (AuditEntry.objects.get().outcome, clusters.get().identity) == (outcome, identity)
