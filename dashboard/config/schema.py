"""Every setting. docs/settings.md describes them for users."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import AfterValidator, Field, PrivateAttr, SecretStr, field_validator, model_validator

from dashboard.config.access import GrantConfig, GroupGrantConfig, OidcConfig
from dashboard.config.actions import ACTION_NAMES, ACTIONS_IN_ALL
from dashboard.config.alerts import AlertsConfig
from dashboard.config.chat import ChatConfig
from dashboard.config.operators import Operator
from dashboard.config.section import Names, Seconds, Section
from dashboard.config.selectors import parse_field_selector

DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def _valid_selector(expression: str) -> str:
    parse_field_selector(expression)
    return expression


def _valid_namespaces(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if not DNS_LABEL.fullmatch(name):
            raise ValueError(f"{name!r} is not a namespace's name")
    return tuple(dict.fromkeys(names))


Selector = Annotated[str, AfterValidator(_valid_selector)]
Namespaces = Annotated[Names, AfterValidator(_valid_namespaces)]


class ControllerConfig(Section):
    """Names a controller that discovery cannot find, or says how to reach one that it can."""

    namespace: str = "kube-system"
    name: str = "sealed-secrets-controller"
    version: str = ""
    service: str = ""
    port: str = ""
    url: str = Field(default="", pattern=r"^(https?://\S+)?$")


INHERITED = ("namespaces", "secret_namespaces", "secrets_field_selector", "status_only", "probe")


class ClusterConfig(Section):
    """One `[clusters.NAME]` table. None falls back on the top-level setting."""

    context: str | None = None
    kubeconfig: Path | None = None
    in_cluster: bool = False
    identity: str = ""
    namespaces: Namespaces | None = None
    secret_namespaces: Namespaces | None = None
    secrets_field_selector: Selector | None = None
    status_only: bool | None = None
    probe: bool | None = None
    read_only: bool = False
    controllers: tuple[ControllerConfig, ...] = ()


class Intervals(Section):
    sweep: Seconds = 2  # beat looks for clusters without a poller, and for due work
    heartbeat: Seconds = 5  # a poller proves that its cluster still answers
    freshness: Seconds = 25  # how long that proof lasts
    watch: Seconds = 10  # the watches that freshness rests on are reopened, which proves that they still work
    lease: Seconds = 20
    request: Seconds = 15  # time-out of one call to a cluster
    retry: Seconds = 5  # longest pause before a failed read is tried again
    timed_list: Seconds = 15  # where watching is denied
    relist: Seconds = 3600
    recheck_access: Seconds = 60  # a denied or absent kind is asked for again
    settle: Seconds = 0.05  # changes this close together are stored together
    confirm: Seconds = 1  # the longest that new drift waits for a direct read to agree
    refresh: Seconds = 0.25  # a poller looks for requests to read again
    fleet: Seconds = 10  # findings that depend on other clusters are looked at again
    pending_grace: Seconds = 60  # until a generation that nobody handled becomes a warning
    probe: Seconds = 1.1  # between two questions to a controller, which allows 2 a second
    probe_retry: Seconds = 300
    certificate: Seconds = 3600
    owners: Seconds = 300  # owners that no watch covers are read again
    page: Seconds = 1  # an open page asks for changes
    action_poll: Seconds = 0.1  # a worker looks whether what an action waits for has come
    action_turn: Seconds = 3  # it then leaves its thread to other actions
    action_lease: Seconds = 30  # until another worker takes over from one that has gone silent
    action_grace: Seconds = 2  # a failure must last this long, since the controller retries
    action_timeout: Seconds = 120  # for the fresh read, for the writes, and for the controller's answer
    action_expiry: Seconds = 900  # an action that no worker has started by then is refused


class Config(Section):
    kubeconfig: Path | None = None
    contexts: Names = ()
    all_contexts: bool = False
    dumps: Names = ()
    example: bool = False
    namespaces: Namespaces = ()
    secret_namespaces: Namespaces = ()
    secrets_field_selector: Selector = "type!=helm.sh/release.v1"
    status_only: bool = False
    probe: bool = True
    clusters: dict[str, ClusterConfig] = Field(default_factory=dict)

    stamps: Names = ()
    operators: tuple[Operator, ...] = ()
    allow_actions: Names = ()
    bulk_window: int = Field(default=3, ge=1, le=100)  # objects of bulk actions under way at once in one cluster

    bind: str = Field(default="127.0.0.1:8000", pattern=r"^\S+:\d{1,5}$")
    data_dir: Path = Field(default_factory=lambda: user_data_path("sealboard"))
    public_url: str = Field(default="", pattern=r"^(https?://[^\s/?#]+(/[^\s?#]*)?)?$")
    proxy_strips_prefix: bool = False
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    secret_key: SecretStr | None = Field(default=None, min_length=50)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"
    retention_days: int = Field(default=90, ge=1, le=36500)

    grants: tuple[GroupGrantConfig, ...] = ()
    oidc: OidcConfig | None = None
    passwords: bool = True
    session_hours: int = Field(default=12, ge=1, le=24 * 365)
    api_requests_per_minute: int = Field(default=6000, ge=1)
    max_waits: int = Field(default=128, ge=1, le=800)

    alerts: AlertsConfig = Field(default_factory=AlertsConfig)
    chat: ChatConfig = Field(default_factory=ChatConfig)

    intervals: Intervals = Field(default_factory=Intervals)

    _file_lists_clusters: bool = PrivateAttr(default=False)

    @property
    def file_lists_clusters(self) -> bool:
        """The settings file alone chose the clusters, and by name, so one that it lacks was dropped on purpose."""
        return self._file_lists_clusters

    def chat_grants(self, key: str) -> tuple[GrantConfig, ...]:
        return self.chat.grants_of(key.removeprefix("chat:"))

    @field_validator("allow_actions")
    @classmethod
    def _known_actions(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in (*ACTION_NAMES, "all"):
                raise ValueError(f"{name!r} is not an action: use all, or any of {', '.join(ACTION_NAMES)}")
        return tuple(dict.fromkeys(each for name in names for each in (ACTIONS_IN_ALL if name == "all" else [name])))

    @model_validator(mode="after")
    def _heartbeat_is_in_time(self) -> Self:
        if self.intervals.heartbeat >= min(self.intervals.freshness, self.intervals.lease):
            raise ValueError("intervals.heartbeat must be shorter than intervals.freshness and intervals.lease")
        if self.intervals.watch + self.intervals.heartbeat >= self.intervals.freshness:
            raise ValueError("intervals.watch plus intervals.heartbeat must be shorter than intervals.freshness")
        return self
