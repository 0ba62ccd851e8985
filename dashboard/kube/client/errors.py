"""The error for a failed call to a cluster. Its text is safe to store and show."""


class KubeError(Exception):
    def __init__(self, reason: str, status: int | None = None, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.status = status  # None when no answer came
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


def refusal(status: int, retry_after: str | None = None) -> KubeError:
    fallback = "the API server failed" if status >= 500 else "the API server gave an unexpected answer"
    reason = f"{_STATUS_REASONS.get(status, fallback)} (HTTP {status})"
    return KubeError(reason, status, retry_after=retry_seconds(retry_after))


def retry_seconds(header: str | None) -> float | None:
    return min(float(header), 60) if header and header.isdecimal() else None
