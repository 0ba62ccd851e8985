"""Calls to one cluster through the official client: raw bytes, always with a time-out, never retried unseen."""

import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

import msgspec
from kubernetes.client import ApiClient, ApiException, Configuration
from kubernetes.config import ConfigException
from kubernetes.config.incluster_config import InClusterConfigLoader
from urllib3 import BaseHTTPResponse, HTTPHeaderDict
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError

from dashboard import __version__
from dashboard.kube.errors import KubeError, network_fault, refusal
from dashboard.kube.kubeconfig import SERVICE_ACCOUNT, Context, kubeconfig_paths
from dashboard.kube.sources import Source

__all__ = ["METADATA_ONLY", "Connection", "KubeError"]

# None of these falls back on plain JSON, so a server that cannot comply refuses instead of sending a Secret's data.
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
JSON = "application/json"

MAX_REPLY_BYTES = 512 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NETWORK_FAULTS = (HTTPError, ApiException, OSError)
_KEEPALIVE = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, option), value)
        for option, value in (("TCP_KEEPIDLE", 15), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 2))
        if hasattr(socket, option)
    ),
]

Query = Mapping[str, str | int]


class Connection:
    """Stays with the server that the context named when it was made. Any thread may use it."""

    def __init__(self, source: Source, timeout: float) -> None:
        self.source = source
        self.timeout = timeout
        self._kubeconfig_times = self._read_kubeconfig_times()
        self._context = None if source.in_cluster else Context(source.kubeconfig, source.context)
        self._lock = threading.Lock()
        self._watches: set[BaseHTTPResponse] = set()
        self._closed = False
        self.skew = timedelta()  # how far the cluster's clock is ahead
        self._client = self._new_client()
        address = urlsplit(self._client.configuration.host)
        self._host = address.netloc.rpartition("@")[2]
        self._compress = address.hostname not in _LOOPBACK
        self.server = address._replace(netloc=self._host).geturl()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        for response in tuple(self._watches):
            _interrupt(response)
        self._client.close()

    @property
    def default_namespace(self) -> str:
        return self._context.namespace if self._context else (SERVICE_ACCOUNT / "namespace").read_text().strip()

    def now(self) -> datetime:
        """The time by the cluster's clock, which is the one that wrote every time in its objects."""
        return datetime.now(UTC) + self.skew

    def identity(self) -> str:
        return self.source.identity or self._kube_system_uid() or self.server

    def other_identity(self, pinned: str, pinned_server: str) -> str:
        """Empty while this is still that cluster. Gaining or losing the right to read kube-system changes nothing."""
        seen = self.identity()
        by_address = not self.source.identity and self.server in (seen, pinned) and self.server == pinned_server
        return "" if seen == pinned or by_address else seen

    def context_has_moved(self) -> bool:
        if self._context is None or self._kubeconfig_times == (times := self._read_kubeconfig_times()):
            return False
        moved = self._reread_context().target != self._context.target
        self._kubeconfig_times = times
        return moved

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: Any = None,
        accept: str = JSON,
        content_type: str = JSON,
    ) -> dict[str, Any]:
        return _decode(self.fetch(method, path, query=query, body=body, accept=accept, content_type=content_type))

    def fetch(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: Any = None,
        accept: str = JSON,
        content_type: str = JSON,
        timeout: float | None = None,
    ) -> bytes:
        headers = {"Accept": accept}
        if body is not None:
            headers["Content-Type"] = content_type
        if self._compress:
            headers["Accept-Encoding"] = "gzip"
        with self._open(method, path, query, headers, body, timeout or self.timeout) as response:
            return self._read(response)

    def watch(self, path: str, query: Query, accept: str, seconds: int) -> Iterator[dict[str, Any]]:
        """Yields events until the server ends the watch, which it is asked to do after that many seconds."""
        query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        with self._open("GET", path, query, {"Accept": accept}, None, seconds + self.timeout) as response:
            self._watches.add(response)
            try:
                if self._closed:
                    _interrupt(response)
                yield from (_decode(line) for line in _lines(response) if line.strip())
            finally:
                self._watches.discard(response)

    def _kube_system_uid(self) -> str:
        try:
            namespace = self.request("GET", "/api/v1/namespaces/kube-system", accept=METADATA_ONLY)
        except KubeError as error:
            if error.status in (403, 404):
                return ""
            raise
        return str(namespace.get("metadata", {}).get("uid", ""))

    @contextmanager
    def _open(
        self, method: str, path: str, query: Query | None, headers: dict[str, str], body: Any, read_timeout: float
    ) -> Iterator[BaseHTTPResponse]:
        target = f"{path}?{urlencode(query)}" if query else path
        try:
            client = self._client
            response = self._send(client, method, target, headers, body, read_timeout)
            if response.status == 401:
                # Some credentials are never refreshed by the client. Nothing was done, so asking again is safe.
                response.close()
                response = self._send(self._renewed(client), method, target, headers, body, read_timeout)
            try:
                self._note_clock(response)
                if not 200 <= response.status < 300:
                    raise refusal(response.status, _message(self._read(response)), response.headers.get("Retry-After"))
                yield response
            except BaseException:
                response.close()
                raise
            finally:
                response.release_conn()
        except _NETWORK_FAULTS as error:
            raise network_fault(error, self._host) from None

    def _send(
        self, client: ApiClient, method: str, target: str, headers: dict[str, str], body: Any, read_timeout: float
    ) -> BaseHTTPResponse:
        if self._closed:
            raise KubeError("the connection was closed")
        sent = HTTPHeaderDict({"User-Agent": f"sealboard/{__version__}", **headers})
        sent.extend(self._context.impersonation() if self._context else [])
        with self._lock:  # one run of a credential plugin serves all threads
            if token := client.configuration.get_api_key_with_prefix("BearerToken"):
                sent["Authorization"] = token.strip()
        url = client.configuration.host + target
        reply = client.call_api(method, url, sent, body, _request_timeout=(self.timeout, read_timeout))
        response: BaseHTTPResponse = reply.response
        return response

    def _read(self, response: BaseHTTPResponse) -> bytes:
        # A socket's time-out does not stop an answer that trickles.
        deadline = time.monotonic() + 4 * self.timeout
        chunks, size = [], 0
        for chunk in _chunks(response):
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise KubeError(f"{self._host} sent an answer of more than {MAX_REPLY_BYTES >> 20} MiB")
            if time.monotonic() > deadline:
                raise TimeoutError
        return b"".join(chunks)

    def _note_clock(self, response: BaseHTTPResponse) -> None:
        with suppress(KeyError, TypeError, ValueError):
            skew = parsedate_to_datetime(response.headers["Date"]) - datetime.now(UTC)
            self.skew = skew if abs(skew) > timedelta(seconds=3) else timedelta()  # the header has whole seconds

    def _renewed(self, rejected: ApiClient) -> ApiClient:
        with self._lock:
            if self._client is rejected:
                if self._context is not None:
                    context = self._reread_context()
                    if context.target != self._context.target:
                        raise KubeError("the context now names another server")
                    self._context = context
                self._client = self._new_client()
            return self._client

    def _read_kubeconfig_times(self) -> list[int]:
        return [path.stat().st_mtime_ns for path in kubeconfig_paths(self.source.kubeconfig)]

    def _reread_context(self) -> Context:
        return Context(self.source.kubeconfig, self.source.context)

    def _new_client(self) -> ApiClient:
        configuration = self._context.configuration() if self._context else _in_cluster_configuration()
        configuration.retries = False
        configuration.connection_pool_maxsize = 32
        configuration.socket_options = [*HTTPConnection.default_socket_options, *_KEEPALIVE]
        try:
            return ApiClient(configuration)
        except (ImportError, HTTPError):
            raise KubeError("the proxy's address is not an http://, https:// or socks5:// URL") from None


def _in_cluster_configuration() -> Configuration:
    configuration = Configuration()
    try:
        InClusterConfigLoader(SERVICE_ACCOUNT / "token", str(SERVICE_ACCOUNT / "ca.crt")).load_and_set(configuration)
    except ConfigException:
        raise KubeError("this process has no service account: it is not in a pod, or none is mounted") from None
    return configuration


def _chunks(response: BaseHTTPResponse) -> Iterator[bytes]:
    """Decompressed, and as they arrive."""
    if response.chunked:
        return response.stream(1 << 20, decode_content=True)
    return iter(lambda: response.read1(1 << 20, decode_content=True), b"")


def _lines(response: BaseHTTPResponse) -> Iterator[bytes]:
    rest = b""
    for chunk in _chunks(response):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
        if len(rest) > MAX_REPLY_BYTES:
            break
    yield rest


def _interrupt(response: BaseHTTPResponse) -> None:
    with suppress(OSError, RuntimeError, ValueError):  # it has just ended by itself
        response.shutdown()


def _decode(content: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(content, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise KubeError("the answer was cut short, or did not come from a Kubernetes API server") from None


def _message(content: bytes) -> str:
    try:
        return str(_decode(content).get("message", ""))
    except KubeError:
        return ""
