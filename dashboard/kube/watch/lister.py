"""Lists and watches, redacting each object as it arrives. Nothing here keeps state, so any thread may call it."""

import threading
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from msgspec import UNSET, Raw, Struct, UnsetType, structs

from dashboard.diagnosis.objects.snapshot import NamespacedName, OwnerRef, Snapshot
from dashboard.kube.client.connection import (
    JSON,
    METADATA_LIST,
    METADATA_ONLY,
    TABLE,
    Connection,
    Query,
    decode,
    decode_as,
)
from dashboard.kube.client.errors import KubeError, refusal
from dashboard.kube.redact import Redactor
from dashboard.kube.watch.resources import Listing, Resource
from dashboard.system.threads import DaemonPool

PAGE_SIZE, LARGEST_PAGE = 500, 2500
ANY_VERSION = "1"  # 0 would switch paging off
_ACCEPT_LIST = {"whole": JSON, "metadata": METADATA_LIST, "table": TABLE}
_ACCEPT_WATCH = {"whole": JSON, "metadata": METADATA_ONLY, "table": TABLE}
# Python runs one thread at a time, and every other thread waits for all the busy ones after each system call.
# So when many clusters are listed at once, only one page is redacted at a time. No I/O happens under this lock.
_redacting = threading.Lock()
Snapshots = list[Snapshot]


class Listed(Struct, frozen=True):
    listing: Listing
    objects: list[Snapshot]
    version: str
    started: float  # monotonic
    is_routine: bool = False  # a periodic list, made because watching is denied


class Changed(Struct, frozen=True):
    listing: Listing
    version: str
    key: NamespacedName | None = None  # None for a bookmark, which only moves the version on
    snapshot: Snapshot | None = None  # None when the object is gone, or no longer matters


class _ListMetadata(Struct, rename={"version": "resourceVersion", "token": "continue"}):
    version: str | None = None
    token: str | None = None


class _List(Struct):
    metadata: _ListMetadata | None = None
    items: list[Raw] | UnsetType | None = UNSET
    rows: list[Raw] | UnsetType | None = UNSET


class ListPage(NamedTuple):
    entries: list[Raw]  # each is parsed only when it is redacted, since a parsed page is several times as large
    version: str
    token: str


class Lister:
    def __init__(self, connection: Connection, redactor: Redactor) -> None:
        self.connection = connection
        self._redactor = redactor

    def list(self, listing: Listing, not_before: str = ANY_VERSION) -> Listed:
        """Returns the complete list or raises, so that a partial list never makes an object look absent."""
        try:
            return self._list(listing, not_before)
        except KubeError as error:
            token_expired = error.status == 410
            # The server waits a while for a cache that is behind, as after a restore of etcd, and then answers 504.
            cache_lags = listing.cached and not_before != ANY_VERSION and error.status in (None, 504)
            if not (token_expired or cache_lags):
                raise
            return self._list(structs.replace(listing, cached=False), not_before)

    def watch(self, listing: Listing, version: str, seconds: int) -> Iterator[Changed]:
        resource = listing.resource
        path, query = resource.path(listing.namespace), _query(listing) | {"resourceVersion": version}
        for event in self.connection.watch(path, query, _ACCEPT_WATCH[resource.form], seconds):
            change, raw = event.get("type"), event.get("object") or {}
            if change == "ERROR":
                raise refusal(int(raw.get("code") or 500))
            if change == "BOOKMARK":
                yield Changed(listing, _version(raw))
                continue
            if change not in ("ADDED", "MODIFIED", "DELETED"):
                raise KubeError(f"the answer was not a watch of {resource.plural}")
            for entry in raw["rows"] if resource.form == "table" else [raw]:
                metadata = (entry["object"] if resource.form == "table" else entry)["metadata"]
                key = NamespacedName(metadata.get("namespace", ""), metadata["name"])
                snapshot = None if change == "DELETED" else self._redact(resource, entry)
                yield Changed(listing, metadata["resourceVersion"], key, snapshot)

    def current_version(self, listing: Listing) -> str:
        """The version that a list made now would have. Listing one name costs the API server a single read."""
        return self.list(listing.narrowed(listing.namespace or "default", "metadata.name", "sealboard")).version

    def owner(self, resource: Resource, namespace: str, ref: OwnerRef) -> Snapshot | None:
        """Fetches only metadata, since an owner can be a Secret. An object with another uid is not the owner."""
        try:
            raw = self.connection.request("GET", resource.path(namespace, ref.name), accept=METADATA_ONLY)
        except KubeError as error:
            if error.status == 404:
                return None
            raise
        found = self._redactor.redact_metadata(resource.kind, raw)
        return found if found.uid == ref.uid else None

    def _list(self, listing: Listing, not_before: str) -> Listed:
        resource, started = listing.resource, time.monotonic()
        objects: Snapshots = []
        first = {"resourceVersion": not_before, "resourceVersionMatch": "NotOlderThan"} if listing.cached else {}
        page = self._page(listing, first)
        if page.token:
            with DaemonPool(1) as pool:
                while page.token:
                    with _redacting:  # asking for the next page any sooner would leave every waiting list with two
                        following = pool.submit(partial(self._page, listing, {"continue": page.token}, len(objects)))
                        objects += self._redact_all(resource, page)
                    del page  # frees it while the next one is on its way
                    page = following.result()
        with _redacting:
            return Listed(listing, objects + self._redact_all(resource, page), page.version, started)

    def _page(self, listing: Listing, place: dict[str, str], kept: int = 0) -> ListPage:
        resource = listing.resource
        query = _query(listing) | {"limit": _page_size(listing, kept)} | place
        page = fetch_page(self.connection, resource, listing.namespace, query, _ACCEPT_LIST[resource.form])
        if page.token == place.get("continue"):
            raise KubeError(f"the list of {resource.plural} does not end")
        return page

    def _redact_all(self, resource: Resource, page: ListPage) -> Snapshots:
        return [snapshot for entry in page.entries if (snapshot := self._redact(resource, decode(entry)))]

    def _redact(self, resource: Resource, entry: dict[str, Any]) -> Snapshot | None:
        if resource.form != "table":
            return self._redactor.redact(resource.kind, entry)
        _name, type_, key_count, *_ = entry["cells"]
        return self._redactor.secret_row(entry["object"]["metadata"], type_, key_count)


def version_number(version: str) -> int:
    """Versions of one resource are increasing integers on every known API server. 0 stands for any other form."""
    return int(version) if version.isdecimal() else 0


def find_raw(
    connection: Connection, resource: Resource, key: NamespacedName, accept: str = JSON
) -> dict[str, Any] | None:
    """Returns one object, not redacted. It lists by name, because pollers are not always allowed to get."""
    selector = Listing(resource).narrowed(key.namespace, "metadata.name", key.name).field_selector
    entries = fetch_page(connection, resource, key.namespace, {"fieldSelector": selector}, accept).entries
    return decode(entries[0]) if entries else None


def fetch_page(
    connection: Connection, resource: Resource, namespace: str | None, query: Query, accept: str
) -> ListPage:
    """Raises unless the reply is really a list, so that a proxy's own JSON is not taken for an empty one."""
    reply = decode_as(_List, connection.fetch("GET", resource.path(namespace), query=query, accept=accept))
    entries = reply.rows if accept == TABLE else reply.items
    if entries is UNSET or not reply.metadata or not reply.metadata.version:
        raise KubeError(f"the answer was not a list of {resource.plural}")
    return ListPage(entries or [], reply.metadata.version, reply.metadata.token or "")


def _page_size(listing: Listing, kept: int) -> int:
    """Pages grow with the list. etcd counts the remaining keys for each page, so small pages take quadratic time."""
    grows = listing.essential  # other kinds, such as Pods, are much larger, and a page is held in memory
    return min(max(PAGE_SIZE, kept // 4), LARGEST_PAGE) if grows else PAGE_SIZE


def _query(listing: Listing) -> dict[str, str | int]:
    query = {
        "fieldSelector": listing.field_selector,
        "includeObject": "Metadata" if listing.resource.form == "table" else "",
    }
    return {name: value for name, value in query.items() if value}


def _version(raw: dict[str, Any]) -> str:
    return str((raw.get("metadata") or {}).get("resourceVersion") or "")
