"""Single sign-on through an OpenID Connect provider."""

import logging
from typing import Any

import requests
from authlib.integrations.base_client.errors import (
    InvalidIDTokenError,
    InvalidUserInfoError,
    MismatchingIssuerError,
    MismatchingStateError,
    OAuthError,
)
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from authlib.oidc.discovery import get_well_known_url
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from joserfc.errors import JoseError

from dashboard.access.proxy import public_address
from dashboard.access.sign_in import next_page
from dashboard.access.sign_in.oidc_users import user_for
from dashboard.config.access import OidcConfig

log = logging.getLogger(__name__)
TIMEOUT = 10
CLOCK_SKEW = 60
# Authlib raises Python's own errors for an answer that lacks a field or has another shape.
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RuntimeError)
_STATES = DjangoIntegration("oidc")


class SignInError(Exception):
    """Sealboard wrote its message, so the message is safe to log."""


_FAILURES = (SignInError, OAuthError, JoseError, requests.RequestException, *_MALFORMED)


def start(request: HttpRequest, config: OidcConfig) -> HttpResponse:
    target, callback = next_page.asked_for(request), public_address(request, reverse("access:oidc-callback"))
    try:
        client = _client(config)
        attempt = client.create_authorization_url(callback)
    except _FAILURES as error:
        return _failed(error, target)
    client.save_authorize_data(request, redirect_uri=callback, next=target, **attempt)
    return redirect(attempt["url"])


def finish(request: HttpRequest, config: OidcConfig) -> HttpResponse:
    target = (_STATES.get_state_data(request.session, request.GET.get("state")) or {}).get("next", "")
    try:
        issuer, claims = _verified_claims(request, config)
    except _FAILURES as error:
        return _failed(error, target)
    user = user_for(issuer, claims, config.groups_claim)
    if not user.is_active:
        return _failed(SignInError(f"the user {user.username} is switched off"), target)
    login(request, user)
    return next_page.redirect_to(target)


def _client(config: OidcConfig) -> DjangoOAuth2App:
    """Each request gets a new client, so that a signing key that the provider has withdrawn stops working at once."""
    client = DjangoOAuth2App(
        _STATES,
        client_id=config.client_id,
        client_secret=config.client_secret.get_secret_value(),
        server_metadata_url=get_well_known_url(config.issuer, external=True),
        client_kwargs={
            "scope": " ".join(dict.fromkeys(("openid", *config.scopes))),
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT,
        },
    )
    offered = client.load_server_metadata().get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
    usual = "client_secret_basic" if "client_secret_basic" in offered else "client_secret_post"
    client.client_kwargs["token_endpoint_auth_method"] = config.token_auth_method or usual
    return client


def _verified_claims(request: HttpRequest, config: OidcConfig) -> tuple[str, dict[str, Any]]:
    client = _client(config)
    token = client.authorize_access_token(request, claims_options={"sub": {"essential": True}}, leeway=CLOCK_SKEW)
    if not (claims := token.get("userinfo")):
        raise SignInError("the provider sent no ID token")
    if config.groups_claim in claims or "userinfo_endpoint" not in client.server_metadata:
        return claims["iss"], claims
    return claims["iss"], claims | client.userinfo(token=token)


def _failed(error: Exception, target: str) -> HttpResponse:
    log.warning("Single sign-on failed: %s", _reason(error))
    return next_page.back_to_sign_in("oidc", target)


def _reason(error: Exception) -> str:
    """Leaves out the provider's error descriptions, which may quote an authorization code or a token."""
    match error:
        case SignInError():
            return str(error)
        case MismatchingStateError():
            return "this browser did not begin the sign-in at this address, or took over an hour; check public_url"
        case MismatchingIssuerError():
            return f"oidc.issuer is not what the provider calls itself: {error.description!r:.300}"
        case InvalidIDTokenError() | InvalidUserInfoError() | JoseError():
            return f"the provider's token, keys or user info did not pass the checks: {str(error)!r:.300}"
        case OAuthError():
            return f"the provider refused with {error.error!r:.80}"
        case requests.HTTPError(response=requests.Response() as response):
            return f"{response.url} answered {response.status_code}"
        case requests.exceptions.SSLError():
            return "TLS to the provider failed; if its CA is private, name that CA's file in SSL_CERT_FILE"
        case requests.ConnectionError() | requests.Timeout():
            return f"no usable answer from the provider ({type(error).__name__})"
        case _:
            return f"the provider's answer is not OpenID Connect, or lacks a required field ({type(error).__name__})"
