"""A kubeconfig's `auth-provider: oidc`.

Many providers accept a refresh token only once. So, like kubectl, this saves the new tokens into the kubeconfig, and it
uses a refresh token only after it has opened that file for writing.
"""

import base64
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus, urlencode, urlsplit

import msgspec
import urllib3
import yaml

from dashboard.errors import UsageError
from dashboard.kube.client.errors import KubeError
from dashboard.kube.client.kubeconfig import Context, Credential, data_or_file, read_document
from dashboard.kube.client.proxies import proxy_for
from dashboard.kube.client.transport import network_fault, pool_manager

TIMEOUT = 10
LOCK_SECONDS = 30
MAX_REPLY_BYTES = 1 << 20
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_REDIRECTS_ONLY = urllib3.Retry(3, connect=0, read=0, other=0)
_EXPIRY_MARGIN = timedelta(seconds=10)

Settings = dict[str, str]


def credential(context: Context) -> Credential:
    file = context.user_file
    try:
        # The file is read again, since kubectl or another worker may have refreshed the tokens.
        if usable := _unexpired(_settings(read_document(file), context.user_name)):
            return usable
        with _locked(file), file.open("r+b") as output:
            document = read_document(file)
            settings = _settings(document, context.user_name)
            if not _unexpired(settings):
                settings.update(_refresh(settings, file))
                output.write(yaml.safe_dump(document, encoding="utf-8", sort_keys=False))
                output.truncate()
    except OSError as error:
        raise KubeError(
            f"the OpenID Connect token has expired, and a new one cannot be saved: {error.strerror}"
        ) from None
    except UsageError as error:
        raise KubeError(str(error)) from None
    if usable := _unexpired(settings):
        return usable
    raise KubeError("the OpenID Connect provider sent no ID token that is still valid")


def _settings(document: Any, user_name: str) -> Settings:
    try:
        (user, *_) = (entry["user"] for entry in document["users"] if entry["name"] == user_name)
        settings: Settings = user["auth-provider"]["config"] or {}
    except (LookupError, TypeError, ValueError):
        raise KubeError("the kubeconfig's auth-provider has no config") from None
    return settings


def _unexpired(settings: Settings) -> Credential | None:
    """Returns the ID token if it has not expired. The API server checks its signature."""
    try:
        claims = msgspec.json.decode(base64.urlsafe_b64decode(settings["id-token"].split(".")[1] + "=="))
        expires_at = datetime.fromtimestamp(claims["exp"], UTC) - _EXPIRY_MARGIN
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        return None
    found = Credential(authorization=f"Bearer {settings['id-token']}", expires_at=expires_at)
    return None if found.has_expired else found


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    """Takes kubectl's own lock: a file beside the kubeconfig, which only one process can create."""
    lock, deadline = file.with_name(f"{file.name}.lock"), time.monotonic() + LOCK_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise KubeError(f"the kubeconfig is locked; delete {lock.name} if nothing is writing to it") from None
            time.sleep(0.1)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _refresh(settings: Settings, file: Path) -> Settings:
    issuer, client_id, secret = (settings.get(key) or "" for key in ("idp-issuer-url", "client-id", "client-secret"))
    if not (issuer and client_id and settings.get("refresh-token")):
        raise KubeError("the OpenID Connect token has expired, and the kubeconfig has no way to refresh it")
    authority = data_or_file(
        settings.get("idp-certificate-authority-data") or "", settings.get("idp-certificate-authority") or "", file
    )
    well_known = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    _, discovery = _request("GET", well_known, authority, retries=_REDIRECTS_ONLY)
    if not (endpoint := str(discovery.get("token_endpoint") or "")):
        raise KubeError("the OpenID Connect provider did not name its token endpoint")
    form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
    # Providers differ in where they take the client's credentials. kubectl tries the header and then the form.
    header = urllib3.make_headers(basic_auth=f"{quote_plus(client_id)}:{quote_plus(secret)}")
    status, tokens = _request("POST", endpoint, authority, body=urlencode(form), headers=_FORM | header)
    if status in (400, 401):
        form |= {"client_id": client_id} | ({"client_secret": secret} if secret else {})
        status, tokens = _request("POST", endpoint, authority, body=urlencode(form), headers=_FORM)
    if status != 200:
        raise KubeError(f"the OpenID Connect provider refused the refresh token (HTTP {status}); sign in again")
    return {name.replace("_", "-"): str(tokens[name]) for name in ("id_token", "refresh_token") if tokens.get(name)}


def _request(method: str, url: str, authority: bytes, **options: Any) -> tuple[int, dict[str, Any]]:
    try:
        with pool_manager(proxy=proxy_for(url), authority=authority) as http:
            response = http.request(method, url, timeout=TIMEOUT, preload_content=False, **options)
            content = response.read(MAX_REPLY_BYTES)
            response.close()
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise network_fault(error, urlsplit(url).netloc.rpartition("@")[2]) from None
    try:
        return response.status, msgspec.json.decode(content, type=dict[str, Any])
    except msgspec.DecodeError:
        return response.status, {}
