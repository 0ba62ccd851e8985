"""Why a call to a cluster failed, in words that are safe to store and show."""

import socket
import ssl

from urllib3 import exceptions


class KubeError(Exception):
    def __init__(
        self, reason: str, status: int | None = None, *, server_message: str = "", retry_after: float | None = None
    ) -> None:
        super().__init__(reason)
        self.status = status  # None when no answer came
        self.server_message = server_message  # may quote what was sent, so it is never part of str()
        self.retry_after = retry_after


_STATUS_REASONS = {
    400: "the API server could not understand the request",
    401: "the API server rejected the credentials, which may have expired",
    403: "the API server denied access",
    404: "the API server has no such object",
    409: "the object was changed meanwhile",
    410: "the version that was asked for has expired",
    422: "the API server refused the change as invalid",
    429: "the API server is turning requests away as too many",
}


def refusal(status: int, server_message: str = "", retry_after: str | None = None) -> KubeError:
    fallback = "the API server failed" if status >= 500 else "the API server gave an unexpected answer"
    reason = f"{_STATUS_REASONS.get(status, fallback)} (HTTP {status})"
    return KubeError(reason, status, server_message=server_message, retry_after=retry_seconds(retry_after))


def retry_seconds(header: str | None) -> float | None:
    return min(float(header), 60) if header and header.isdecimal() else None


def network_fault(error: BaseException, host: str) -> KubeError:
    causes = _causes(error)
    if any(isinstance(cause, exceptions.ProxyError) for cause in causes):
        return KubeError(f"the proxy in front of {host} did not pass the connection on")
    for kinds, reason in (
        (socket.gaierror, f"the name of {host} does not resolve"),
        (ConnectionRefusedError, f"{host} refused the connection"),
        (ssl.SSLCertVerificationError, f"the certificate of {host} is not one that the credentials trust"),
        (exceptions.NewConnectionError, f"there is no route to {host}"),
        ((TimeoutError, exceptions.TimeoutError), f"{host} did not answer in time"),
        ((ssl.SSLEOFError, exceptions.IncompleteRead), f"{host} broke off its answer"),
        (ssl.SSLError, f"TLS with {host} failed; a client certificate may have expired"),
    ):
        if any(isinstance(cause, kinds) for cause in causes):
            return KubeError(reason)
    return KubeError(f"the connection to {host} was broken off")


def _causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for each in found:
        inner = (each.__cause__, each.__context__, *each.args)
        found.extend(cause for cause in inner if isinstance(cause, BaseException) and cause not in found)
    return found
