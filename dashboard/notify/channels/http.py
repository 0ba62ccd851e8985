"""Posts JSON without following redirects or reading the reply. Errors never quote the URL, which can be a secret."""

import ssl
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from urllib3 import make_headers

from dashboard import __version__

REFUSES_THE_MESSAGE = (400, 413, 414, 422)
_GONE = 410


class SendError(Exception):
    """A message was not delivered. `final` means that trying again cannot help.

    The reason is safe to store. Pass it to the log with str(), because the log shows only an exception's type.
    """

    def __init__(self, reason: str, *, final: bool = False, status: int = 0, retry_after: int = 0) -> None:
        super().__init__(reason)
        self.final, self.status, self.retry_after = final, status, retry_after


def answered(status: int, retry_after: int = 0) -> SendError:
    final = status in (*REFUSES_THE_MESSAGE, _GONE)
    return SendError(f"it answered {status}", final=final, status=status, retry_after=retry_after)


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def post_json(url: str, body: bytes, timeout: float, headers: dict[str, str] | None = None) -> None:
    parts = urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "User-Agent": f"sealboard/{__version__}"} | (headers or {})
    if user:
        headers |= make_headers(basic_auth=unquote(user), basic_auth_encoding="utf-8")
    request = Request(parts._replace(netloc=host).geturl(), body, headers)  # noqa: S310 - the settings take only http(s)
    try:
        build_opener(_NoRedirects).open(request, timeout=timeout).close()
    except HTTPError as error:
        error.close()
        wait = error.headers.get("Retry-After", "")
        raise answered(error.code, int(wait) if wait.isdecimal() and len(wait) < 10 else 0) from None
    except (OSError, HTTPException, UnicodeError) as error:
        raise SendError(_reason(error.reason if isinstance(error, URLError) else error)) from None


def _reason(error: object) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, ssl.SSLError):
        return "its certificate is not trusted" if isinstance(error, ssl.SSLCertVerificationError) else "TLS failed"
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be reached ({error.strerror})"
    return "it did not answer in HTTP"
