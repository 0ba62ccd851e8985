"""Against a provider on loopback that is as strict as the specifications allow."""

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from django.contrib.auth.models import Group, User
from django.test import Client
from pydantic import ValidationError

from dashboard.access.principal import Principal, Role, Rule
from dashboard.config.access import GroupGrantConfig, OidcConfig
from dashboard.models import AuditEntry, Grant, OidcIdentity
from tests.support.sealboard.principals import browser_client, make_user
from tests.support.servers.processes import free_port
from tests.support.servers.provider import RSA_KEY, Provider

pytestmark = pytest.mark.django_db
FAILED = "/sign-in?problem=oidc&next=%2Ffleet"
DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture(autouse=True)
def provider(settings):
    with Provider() as provider:
        use(settings, provider)
        yield provider


def use(settings, provider, **changes):
    settings.SEALBOARD = settings.SEALBOARD.model_copy(
        update={
            "oidc": OidcConfig(**provider.settings | changes, name="Example ID"),
            "grants": (GroupGrantConfig(group="shop-team", role="operator", namespaces=["shop-*"]),),
        }
    )


def attempt(provider, client=None):
    """Where the browser ends up."""
    client = client or Client()
    onward = client.get("/sign-in/oidc?next=/fleet").url
    return client.get(provider.authorize(onward)).url if onward.startswith(provider.url) else onward


def sign_in(provider, **claims):
    client, provider.claims = Client(), {"sub": "u1"} | claims
    assert attempt(provider, client) == "/fleet"
    return client


def rules_of(username):
    return set(Principal.for_user(User.objects.get(username=username)).rules)


def test_the_sign_in_page_offers_the_provider(client):
    page = client.get("/sign-in?next=/fleet").text
    assert "Example ID" in page
    assert "/sign-in/oidc?next=%2Ffleet" in page


def test_groups_become_grants_and_are_taken_away_at_the_next_sign_in_with_an_audit_entry(provider):
    Grant.objects.create(group=Group.objects.create(name="auditors"), role=Role.VIEWER)
    for _ in range(2):
        sign_in(provider, email="ann@example.com", groups=["shop-team", "auditors", "choir"])
    assert rules_of("ann@example.com") == {Rule(Role.OPERATOR, (), ("shop-*",)), Rule(Role.VIEWER)}

    sign_in(provider, email="renamed@example.com", groups=[])
    assert rules_of("ann@example.com") == set()
    assert User.objects.count() == 1
    assert list(AuditEntry.objects.order_by("pk").values_list("detail", flat=True)) == [
        f"ann@example.com: first sign-in through {provider.issuer}",
        "ann@example.com: joined auditors, shop-team, as the provider says",
        "ann@example.com: left auditors, shop-team, as the provider says",
    ]


def test_groups_are_also_read_from_the_user_info(provider):
    provider.userinfo = {"groups": ["shop-team"], "preferred_username": "ann"}
    sign_in(provider)
    assert rules_of("ann") == {Rule(Role.OPERATOR, (), ("shop-*",))}


@pytest.mark.parametrize(("configured", "announced"), [("", ""), ("/", ""), ("", "/"), ("/", "/")])
def test_an_account_that_exists_is_found_by_issuer_and_subject(settings, provider, configured, announced):
    provider.issuer += announced
    use(settings, provider, issuer=provider.url + configured)
    OidcIdentity.objects.create(user=make_user("admin"), issuer=provider.issuer, subject="u1")
    assert sign_in(provider).get("/admin/auth/user/").status_code == 200


@pytest.mark.parametrize("name", ["bob", "local-admin"])
def test_a_matching_name_does_not_take_over_a_local_user(provider, name):
    make_user("admin", name="bob")
    client = sign_in(provider, preferred_username=name)
    assert rules_of(f"{name}-2") == set()
    assert client.get("/admin/", follow=True).status_code == 403


def test_deactivating_a_user_ends_their_session_and_keeps_them_out(provider, caplog):
    client = sign_in(provider, groups="shop-team")
    assert client.get("/api/v1/summary").status_code == 200
    User.objects.update(is_active=False)
    assert client.get("/api/v1/summary").status_code == 401
    assert attempt(provider) == FAILED
    assert "the user u1 is switched off" in caplog.text


@pytest.mark.parametrize(
    ("offered", "setting"),
    [(["client_secret_post"], None), (["client_secret_basic", "client_secret_post"], "client_secret_post")],
)
def test_the_secret_goes_in_the_body_where_the_provider_or_the_settings_say_so(settings, provider, offered, setting):
    provider.auth_method, provider.auth_methods = "client_secret_post", offered
    use(settings, provider, token_auth_method=setting)
    assert attempt(provider) == "/fleet"


@pytest.mark.filterwarnings("ignore:EdDSA is deprecated")
@pytest.mark.parametrize("header", [{"kid": "one"}, {}])
@pytest.mark.parametrize(
    ("algorithm", "key"),
    [
        *((name, RSA_KEY) for name in ("RS256", "RS384", "RS512", "PS256", "PS512")),
        ("ES256", ec.generate_private_key(ec.SECP256R1())),
        ("ES384", ec.generate_private_key(ec.SECP384R1())),
        ("EdDSA", ed25519.Ed25519PrivateKey.generate()),
    ],
)
def test_a_key_that_names_no_algorithm_works_with_each(provider, algorithm, key, header):
    provider.algorithm, provider.key, provider.header = algorithm, key, header
    assert attempt(provider) == "/fleet"


def test_a_replaced_key_counts_at_once(provider):
    sign_in(provider)
    provider.key = rsa.generate_private_key(65537, 2048)
    sign_in(provider)
    provider.signing_key = RSA_KEY
    assert attempt(provider) == FAILED


@pytest.mark.parametrize(
    ("fault", "logged"),
    [
        ({"claims": {"sub": "u1", "aud": "another-client"}}, "aud"),
        ({"claims": {"sub": "u1", "iss": "https://example.com"}}, "iss"),
        ({"claims": {"sub": "u1", "exp": 1}}, "expired"),
        ({"claims": {"sub": "u1", "nonce": "another"}}, "nonce"),
        ({"claims": {}}, "sub"),
        ({"claims": {"sub": ""}}, "sub"),
        ({"algorithm": "none"}, "did not pass the checks"),
        ({"algorithm": "HS256", "signing_key": "x" * 32}, "did not pass the checks"),
        ({"userinfo": {"sub": "u2"}}, "does not match the ID token"),
        ({"issuer": "https://example.com"}, "oidc.issuer is not what the provider calls itself"),
        ({"auth_method": "private_key_jwt"}, "refused with 'invalid_client'"),
        ({"answers": {"/token": (400, {"error": "invalid_grant", "error_description": "CANARY"})}}, "invalid_grant"),
        ({"answers": {"/token": (200, {"access_token": "CANARY"})}}, "no ID token"),
        ({"answers": {"/token": (200, {"id_token": "CANARY"})}}, "did not pass the checks"),
        ({"answers": {"/token": (502, b"CANARY")}}, "/token answered 502"),
        ({"answers": {"/keys": (200, {"keys": []})}}, "did not pass the checks"),
        *(({"answers": {path: (200, b"<html>")}}, "is not OpenID Connect") for path in (DISCOVERY, "/token", "/keys")),
        *(({"answers": {path: (200, [1])}}, "is not OpenID Connect") for path in (DISCOVERY, "/keys", "/userinfo")),
    ],
)
def test_each_failure_signs_nobody_in_and_has_its_cause_in_the_log(provider, caplog, fault, logged):
    vars(provider).update(fault)
    assert attempt(provider) == FAILED
    assert logged in caplog.text.partition("Single sign-on failed")[2]
    assert "CANARY" not in caplog.text
    assert not User.objects.exists()


def test_a_refusal_by_the_provider_is_logged_and_ends_no_session(caplog):
    client = browser_client()
    client.get("/sign-in/oidc/callback?error=access_denied%0Aanother line")
    assert r"refused with 'access_denied\nanother line'" in caplog.text
    assert client.get("/api/v1/summary").status_code == 200


def test_a_callback_works_only_in_the_browser_that_began(provider, caplog):
    callback, other = provider.authorize(Client().get("/sign-in/oidc").url), Client()
    assert "did not succeed" in other.get(callback, follow=True).text
    other.get("/sign-in/oidc")
    assert "did not succeed" in other.get(callback, follow=True).text
    assert caplog.text.count("this browser did not begin the sign-in") == 2
    assert not User.objects.exists()


def test_each_tab_returns_to_its_own_page_and_none_to_another_site(client, provider):
    begun = [client.get("/sign-in/oidc", {"next": page}).url for page in ("/audit", "https://example.com/")]
    assert [client.get(provider.authorize(url)).url for url in begun] == ["/audit", "/"]


def test_the_callback_is_under_public_url_whatever_host_the_proxy_sends(settings, provider):
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"public_url": "http://ops.example.com:8080"})
    provider.redirect_uri = "http://ops.example.com:8080/sign-in/oidc/callback"
    assert attempt(provider, Client(headers={"Host": "127.0.0.1:8000"})) == "/fleet"


def test_a_provider_that_is_down_gives_a_message_and_leaves_passwords_working(client, settings, provider, caplog):
    use(settings, provider, issuer=f"http://127.0.0.1:{free_port()}")
    assert "did not succeed" in client.get("/sign-in/oidc", follow=True).text
    assert "no usable answer from the provider" in caplog.text
    make_user(name="bob", password="correct horse battery")
    assert client.post("/sign-in", {"username": "bob", "password": "correct horse battery"}).url == "/"


def test_an_issuer_beyond_loopback_needs_tls():
    with pytest.raises(ValidationError, match="issuer"):
        OidcConfig(issuer="http://localhost.example.com", client_id="a", client_secret="b")
