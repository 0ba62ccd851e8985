"""SSL_CERT_FILE names the CAs for every outgoing connection. Python's `ssl` reads it, but `requests` does not."""

import atexit
import os
import ssl
import tempfile
from pathlib import Path

import certifi

from dashboard.errors import UsageError


def share_with_requests() -> None:
    """Single sign-on and most of Apprise use `requests`. It takes one file, so this joins its CAs with ours."""
    if not (named := os.environ.get("SSL_CERT_FILE")):
        return
    own = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or certifi.where()
    certificates = _read("SSL_CERT_FILE", named) + b"\n" + _read("REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE", own)
    try:
        with tempfile.NamedTemporaryFile(prefix="sealboard-ca-", suffix=".pem", delete=False) as bundle:
            atexit.register(Path(bundle.name).unlink, missing_ok=True)
            bundle.write(certificates)
    except OSError as error:
        raise UsageError(f"cannot copy SSL_CERT_FILE to a temporary file: {error.strerror}") from None
    os.environ["REQUESTS_CA_BUNDLE"] = bundle.name
    certifi.where = lambda: bundle.name  # Apprise's IRC, XMPP and AMQP call this, and have no setting for CAs


def _read(variable: str, path: str) -> bytes:
    try:
        ssl.create_default_context(cafile=path)
        return Path(path).read_bytes()
    except ssl.SSLError:
        raise UsageError(f"{variable}: {path} does not hold certificates in PEM form") from None
    except OSError as error:
        raise UsageError(f"{variable}: {path}: {error.strerror}") from None
