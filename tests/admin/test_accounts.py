"""The admin gives exactly the access that it shows."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, User
from django.utils import timezone
from django.utils.html import strip_tags

from dashboard.config.access import GroupGrantConfig
from dashboard.models import AuditEntry, Grant, OidcIdentity, Token
from tests.support.sealboard.principals import browser_client, make_token, make_user, token_client

pytestmark = pytest.mark.django_db
TOKENS = "/admin/dashboard/token/"
BILLING = {"role": 1, "clusters": "*", "namespaces": "billing"}
HOLDERS = {
    TOKENS: {"name": "ci", "lifetime": 90},
    "/admin/auth/group/": {"name": "sre"},
    "/admin/auth/user/": {"username": "bob", "usable_password": "false"},
}


@pytest.fixture
def root():
    return browser_client(name="root")


def rows(*grants):
    fields = {f"grants-{number}-{name}": value for number, grant in enumerate(grants) for name, value in grant.items()}
    return fields | {"grants-TOTAL_FORMS": len(grants), "grants-INITIAL_FORMS": sum("id" in each for each in grants)}


def shown(client, path):
    return " ".join(strip_tags(client.get(path).text.replace("</div>", " ")).split())


@pytest.mark.parametrize("page", HOLDERS)
@pytest.mark.parametrize(
    "row", [{}, {"role": 1}, BILLING | {"role": ""}, BILLING | {"clusters": " "}, BILLING | {"namespaces": ","}]
)
def test_a_row_that_leaves_something_open_is_refused(root, page, row):
    answer = root.post(f"{page}add/", HOLDERS[page] | rows(BILLING, row))
    assert "errorlist" in answer.text
    assert Grant.objects.get().user.username == "root"


def test_a_stored_grant_without_limits_shows_as_all_and_is_not_widened_by_emptying_a_field(root):
    make_token("viewer", clusters=["dev"])
    page = f"/admin/dashboard/grant/{Grant.objects.latest('pk').pk}/change/"
    form = root.get(page).context["adminform"].form
    assert (form["clusters"].value(), form["namespaces"].value()) == ("dev", "*")
    assert "or give * for all" in root.post(page, {"token": form["token"].value(), **BILLING, "clusters": ""}).text


def test_a_star_among_names_is_shown_as_the_all_that_it_is(root):
    answer = root.post(f"{TOKENS}add/", HOLDERS[TOKENS] | rows(BILLING | {"namespaces": "billing, *"}))
    assert "<li>viewer of all namespaces in all clusters</li>" in answer.text


def test_access_is_shown_with_its_source(root, settings):
    grants = (GroupGrantConfig(group="sre", role="admin"),)
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"grants": grants})
    ann, group = make_user(None, name="ann"), Group.objects.create(name="sre")
    ann.groups.add(group)
    Grant.objects.create(group=group, role=2, namespaces="shop")
    everything = "admin of all namespaces in all clusters"
    for page in ("/admin/auth/user/", f"/admin/auth/user/{ann.pk}/change/"):
        assert f"{everything} (from the settings, through the group sre)" in shown(root, page)
        assert "operator of shop in all clusters (through the group sre)" in shown(root, page)
    for page in ("/admin/auth/group/", "/admin/dashboard/grant/"):
        assert f"{everything} (from the settings)" in shown(root, page)

    User.objects.filter(pk=ann.pk).update(is_active=False)
    assert "no access: switched off" in shown(root, "/admin/auth/user/")


def test_the_audit_log_has_the_access_after_a_change(root):
    bob = make_user("viewer", namespaces=["shop"], name="bob")
    row = BILLING | {"id": bob.grants.get().pk}
    root.post(f"/admin/auth/user/{bob.pk}/change/", {"username": "bob", "is_active": "on"} | rows(row))
    assert AuditEntry.objects.get().detail.startswith("bob: viewer of billing in all clusters.")


def test_the_groups_of_a_single_sign_on_user_cannot_be_set_by_hand(root):
    ann, group = make_user(None, name="ann"), Group.objects.create(name="sre")
    OidcIdentity.objects.create(user=ann, issuer="https://id.example.com", subject="u1")
    page = f"/admin/auth/user/{ann.pk}/change/"
    assert 'name="groups"' not in root.get(page).text
    assert "Single sign-on sets them at each sign-in" in shown(root, page)
    assert root.post(page, {"username": "ann", "groups": [group.pk]} | rows()).status_code == 302
    assert not ann.groups.exists()


def at(time):
    return {"expires_at_0": f"{time:%Y-%m-%d}", "expires_at_1": f"{time:%H:%M:%S}"} if time else {}


def test_a_new_token_lasts_ninety_days_unless_never_is_chosen(root):
    offered = root.get(f"{TOKENS}add/").context["adminform"].form["lifetime"].value()
    for lifetime in (offered, "never"):
        root.post(f"{TOKENS}add/", {"name": "ci", "lifetime": lifetime} | rows(BILLING))
    usual, lasting = Token.objects.all()
    assert ((usual.expires_at - usual.created_at + timedelta(hours=1)).days, lasting.expires_at) == (90, None)


@pytest.mark.parametrize(
    ("lifetime", "days", "reason"),
    [("time", -2000, "has passed"), ("time", None, "Give a time"), ("never", 5, "to use this time")],
)
def test_an_expiry_that_is_past_or_unclear_is_refused(root, lifetime, days, reason):
    time = at(days and timezone.now() + timedelta(days))
    assert reason in root.post(f"{TOKENS}add/", {"name": "ci", "lifetime": lifetime} | time | rows(BILLING)).text
    assert not Token.objects.exists()


@pytest.mark.parametrize("days", [None, 400, -1])
def test_saving_a_token_as_it_is_shown_keeps_its_life(root, days):
    make_token()
    Token.objects.update(expires_at=days and timezone.now() + timedelta(days))
    token = Token.objects.get()
    page = f"{TOKENS}{token.pk}/change/"
    lifetime = root.get(page).context["adminform"].form["lifetime"].value()
    assert root.post(page, {"name": "renamed", "lifetime": lifetime} | at(token.expires_at) | rows()).url == TOKENS
    assert Token.objects.values_list("name", "expires_at").get() == ("renamed", token.expires_at)


def test_a_revoked_token_says_so_and_cannot_be_changed(root):
    make_token()
    Token.objects.revoke()
    page = f"{TOKENS}{Token.objects.get().pk}/change/"
    assert "Revoked: it was revoked on" in shown(root, page)
    assert "no: revoked" in shown(root, "/admin/dashboard/grant/")
    assert root.post(page, HOLDERS[TOKENS] | rows()).status_code == 403


@pytest.mark.parametrize(("age", "left", "warns"), [(80, 10, 1), (70, 20, 0), (0, 1, 0), (91, -1, 0)])
def test_admins_and_prometheus_are_warned_before_a_token_ends(root, age, left, warns):
    bot, now = token_client("viewer", namespaces=["shop"], name="shop-bot"), timezone.now()
    Token.objects.update(created_at=now - timedelta(age), expires_at=now + timedelta(left))
    for page in ("/", "/admin/"):
        assert shown(root, page).count("The token shop-bot expires on") == warns
    assert "shop-bot" not in shown(browser_client("admin", ["prod"]), "/")
    assert f"sealboard_tokens_expiring {warns}.0" in token_client("viewer").get("/metrics").text
    assert "sealboard_tokens_expiring 0.0" in token_client("viewer", namespaces=["bank"]).get("/metrics").text
    assert ("sealboard_tokens_expiring 1.0" in bot.get("/metrics").text) == warns
