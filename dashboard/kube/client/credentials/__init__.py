"""Gets the credential of a kubeconfig's user: a certificate, a token, a password, `oidc` or an exec `plugin`."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from msgspec.structs import replace
from urllib3 import make_headers

from dashboard.kube.client.credentials import oidc, plugin
from dashboard.kube.client.errors import KubeError
from dashboard.kube.client.kubeconfig import Context, Credential, User, data_or_file

_TOKEN_FILE_LIFE = timedelta(minutes=1)  # the kubelet replaces a Pod's token well before it expires


def credential_for(context: Context) -> Credential:
    user = context.user
    certificate = data_or_file(user.client_certificate_data, user.client_certificate, context.user_file)
    if certificate:
        certificate += b"\n" + data_or_file(user.client_key_data, user.client_key, context.user_file)
    credential = _authorization(context)
    if user.plugin and not certificate and not credential.authorization:
        credential = plugin.credential(context, user.plugin)
    else:
        credential = replace(credential, certificate=certificate)
    if not re.fullmatch(r"[ -~]*", credential.authorization):  # the HTTP client's own error would quote the token
        raise KubeError("the token has a line break or another character that no token can have")
    return credential


def _authorization(context: Context) -> Credential:
    user = context.user
    if user.token_file and (not user.token or (context.user_file.parent / user.token_file).exists()):
        token = data_or_file("", user.token_file, context.user_file).decode(errors="replace").strip()
        return Credential(authorization=f"Bearer {token}", expires_at=datetime.now(UTC) + _TOKEN_FILE_LIFE)
    if user.token:
        return Credential(authorization=f"Bearer {user.token.strip()}")
    if user.username:
        headers = make_headers(basic_auth=f"{user.username}:{user.password}", basic_auth_encoding="utf-8")
        return Credential(authorization=headers["authorization"])
    if user.auth_provider is None:
        return Credential()
    if user.auth_provider.name != "oidc":
        raise KubeError(f"kubectl has dropped the auth-provider {user.auth_provider.name!r}: use an exec plugin")
    return oidc.credential(context)


def impersonation(user: User) -> list[tuple[str, str]]:
    """The headers for the kubeconfig's `as` fields. Without them, Sealboard could have more rights than kubectl."""
    if not user.as_user:
        if user.as_uid or user.as_groups or user.as_user_extra:
            raise KubeError("the kubeconfig's user has as-uid, as-groups or as-user-extra, but no `as`")
        return []
    headers = [
        ("Impersonate-User", user.as_user),
        ("Impersonate-Uid", user.as_uid),
        *(("Impersonate-Group", group) for group in user.as_groups),
        *((f"Impersonate-Extra-{quote(key, '')}", each) for key, many in user.as_user_extra.items() for each in many),
    ]
    # Headers are sent as Latin-1, and the API server reads their bytes as UTF-8.
    return [(name, value.encode().decode("latin-1")) for name, value in headers if value]
