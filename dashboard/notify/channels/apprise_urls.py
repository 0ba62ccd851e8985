"""Sends through Apprise, within each service's size limit, and resolves the incidents that it opened."""

import json
import logging
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import SecretStr

from dashboard.config.alerts import RouteConfig
from dashboard.models import Delivery
from dashboard.notify.channels.base import Channel
from dashboard.notify.channels.http import SendError, answered, post_json
from dashboard.notify.messages.payload import Digest
from dashboard.notify.messages.text import cut, fitted

if TYPE_CHECKING:
    from apprise.plugins.base import NotifyBase

_RESOLVE = {"action": "resolve"}
# For each of Apprise's classes: the attribute that names an incident, and the values that make a message resolve it.
_INCIDENT_SERVICES: dict[str, tuple[str, dict[str, str]]] = {
    "NotifyFireHydrant": ("dedup", _RESOLVE),
    "NotifyGoAlert": ("dedup", {"action": "close"}),
    "NotifyILert": ("dedup", _RESOLVE),
    "NotifyIncidentIO": ("dedup", _RESOLVE),
    "NotifyJira": ("alias", {}),
    "NotifyOpsgenie": ("alias", {}),
    "NotifyOpsiMate": ("dedup", _RESOLVE),
    "NotifyPagerDuty": ("dedup", _RESOLVE),
    "NotifyPagerTree": ("thirdparty", _RESOLVE),
    "NotifySIGNL4": ("external_id", {"status": "resolved"}),
    "NotifySplunk": ("entity_id", _RESOLVE),
    "NotifySquadcast": ("dedup", _RESOLVE),
}
_OPSGENIE_TITLE = 130
_USABLE_SHARE = 0.9  # of a service's size limit. Apprise needs the rest, as for the markup of a heading.
_STATUS = re.compile(r"(?:error=|failed: )([1-5]\d\d)\b")


class AppriseUrl(Channel):
    @staticmethod
    def urls(route: RouteConfig) -> dict[str, SecretStr]:
        return {f"apprise {number}": url for number, url in enumerate(route.apprise, 1) if url}

    def send(self, delivery: Delivery, digest: Digest) -> None:
        send(self._service(), digest, delivery.incident or delivery.pk.hex)

    def check(self) -> None:
        self._service()

    @property
    def opens_incidents(self) -> bool:
        return self._service_passes(_opens_incidents)

    @property
    def resolves_incidents(self) -> bool:
        return self._service_passes(_can_resolve)

    def _service_passes(self, test: Callable[["NotifyBase"], bool]) -> bool:
        try:
            return test(self._service())
        except SendError:
            return False  # the delivery will fail with this cause, and the other destinations must go on

    def _service(self) -> "NotifyBase":
        return service_at(self.url.get_secret_value(), self.timeout)


def service_at(url: str, timeout: float) -> "NotifyBase":
    try:
        from apprise import Apprise, AppriseAsset
    except ImportError:
        raise SendError("Apprise is not installed: pip install 'sealboard[apprise]'") from None
    logging.getLogger("apprise").disabled = True  # its messages quote URLs
    service = Apprise.instantiate(url, AppriseAsset(app_id="Sealboard", app_desc="Sealboard", async_mode=False))
    if service is None:
        raise SendError("Apprise does not understand the URL")
    # Apprise copies this logger's warnings into its result. It has no parent, so nothing reaches Sealboard's log.
    service.logger = logging.Logger("apprise", logging.WARNING)
    service.logger.addHandler(logging.NullHandler())
    service.socket_connect_timeout = service.socket_read_timeout = timeout
    return service


def _can_resolve(service: "NotifyBase") -> bool:
    return type(service).__name__ in _INCIDENT_SERVICES


def _opens_incidents(service: Any) -> bool:
    """Spike and Better Stack keep incidents that Apprise cannot resolve. A recovery sent there would open another."""
    name = type(service).__name__
    is_unresolvable = name == "NotifySpike" or (name == "NotifyBetterStack" and service.mode == "incident")
    return _can_resolve(service) or is_unresolvable


def send(service: Any, digest: Digest, incident: str) -> None:
    if _can_resolve(service):
        attribute, resolving = _INCIDENT_SERVICES[type(service).__name__]
        # A fixed key from the URL would put all faults in one incident, and the first recovery would resolve it.
        setattr(service, attribute, f"{getattr(service, attribute) or 'sealboard'}-{incident}")
        if attribute == "alias":
            if digest.is_an_ending:
                return _close_by_alias(service, digest)
            # Send all responders in one request: the service drops a second request with the same alias.
            service.batch_size, service.title_maxlen = service.default_batch_size, _OPSGENIE_TITLE
        vars(service).update(resolving if digest.is_an_ending else {})
    return _notify(service, digest)


def _notify(service: "NotifyBase", digest: Digest) -> None:
    from apprise import Apprise

    kind = "success" if digest.is_an_ending else "failure" if "firing" in digest.counts else "warning"
    title, body = _title_and_body(service, digest)
    with Apprise(service).notify(body, title, notify_type=kind, body_format="text") as result:
        if result:
            return
        # Apprise gives the service's status only in the text of a warning.
        statuses = {int(found[1]) for entry in result.logs() if (found := _STATUS.search(entry.message))}
    if not statuses:
        raise SendError("Apprise could not deliver it; try the URL with `apprise -vv`")
    raise min(map(answered, statuses), key=lambda error: error.final)


def _title_and_body(service: "NotifyBase", digest: Digest) -> tuple[str, str]:
    """Measures in bytes, after Apprise's escaping and with the title, because some services count that way."""
    from apprise.conversion import convert_between

    markup = service.resolve_format("text")
    title = digest.title
    if service.title_maxlen > 0:
        title = cut(title, lambda each: len(each.encode()) <= service.title_maxlen)
    # A title that had to be cut is repeated in full.
    repeated = "" if title == digest.title else title

    def fits(text: str) -> bool:
        converted = convert_between("text", markup, repeated + text)  # type: ignore[no-untyped-call]
        as_sent = service.dialect_convert(converted, markup)
        return bool(len(as_sent.encode()) <= service.body_maxlen * _USABLE_SHARE)

    # The URL may ask for `overflow=split`, but each piece would be an incident.
    text = digest.text if service.overflow_mode == "split" and not _opens_incidents(service) else fitted(digest, fits)
    if "\n" not in text:
        return "", text  # Apprise sends nothing without a body
    return title, text if repeated else text.removeprefix(title).strip()


def _close_by_alias(service: Any, digest: Digest) -> None:
    """Calls the service directly. Apprise would close by the id of its own request, which is not the alert's id."""
    from apprise.plugins.jira import JIRA_API_LOOKUP, NotifyJira
    from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

    alerts = (JIRA_API_LOOKUP if isinstance(service, NotifyJira) else OPSGENIE_API_LOOKUP)[service.region_name]
    post_json(
        f"{alerts}/{quote(service.alias, safe='')}/close?identifierType=alias",
        json.dumps({"source": service.app_desc, "note": digest.title}).encode(),
        service.socket_read_timeout,
        {"Authorization": f"GenieKey {service.apikey}"},
    )
