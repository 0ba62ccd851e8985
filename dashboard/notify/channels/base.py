"""What every kind of destination must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from pydantic import SecretStr

from dashboard.config.alerts import RouteConfig
from dashboard.models import Delivery
from dashboard.notify.messages.payload import Digest


@dataclass(frozen=True)
class Channel(ABC):
    """One destination of a route. Its URL often holds a credential, so it is never stored or logged."""

    route: RouteConfig
    url: SecretStr
    timeout: float

    @staticmethod
    @abstractmethod
    def urls(route: RouteConfig) -> dict[str, SecretStr]:
        """The route's URLs of this kind, each under a name of at most 20 characters that is stored with deliveries."""

    @abstractmethod
    def send(self, delivery: Delivery, digest: Digest) -> None:
        """Raises SendError unless the destination accepted the message."""

    def check(self) -> None:  # noqa: B027 - most channels need no more than the settings' own validation
        """Raises SendError if the URL can never work. It runs at start-up, and sends nothing."""

    @property
    def opens_incidents(self) -> bool:
        """Whether the destination gets one message for each incident, instead of the whole digest."""
        return False

    @property
    def resolves_incidents(self) -> bool:
        return False
