"""What is presented to an API server."""

from datetime import UTC, datetime

from msgspec import Struct


class Credential(Struct, frozen=True, kw_only=True):
    authorization: str = ""  # the header's value
    certificate: bytes = b""  # a client's certificate and its key, in PEM
    expires_at: datetime | None = None

    def __repr__(self) -> str:
        return "<Credential>"

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= datetime.now(UTC)
