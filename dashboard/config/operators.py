"""What another operator does with Secrets. docs/ownership.md describes it for users."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from dashboard.config.section import Section

# Field names joined by dots. A list on the way is followed into every entry.
FieldPath = Annotated[str, Field(pattern=r"^[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*){0,15}$")]


class Reads(Section):
    path: FieldPath
    namespace: FieldPath | None = None  # the field that holds this Secret's namespace
    labels: dict[str, str] = Field(default_factory=dict)


class Creates(Section):
    """A Secret whose name is in the field at `path`, or else is `name`, with {name} replaced by the object's."""

    path: FieldPath | None = None
    name: str = Field(default="", pattern=r"^([a-z0-9.-]|\{name\})*$")
    # Each of these matches when a field has one of the listed values, or has any value if none is listed.
    unless: dict[FieldPath, tuple[str, ...]] = Field(default_factory=dict)
    shared_if: dict[FieldPath, tuple[str, ...]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_a_secret(self) -> Self:
        if not self.path and not self.name:
            raise ValueError("give the Secret's path, its name, or both")
        return self


class Operator(Section):
    """One `[[operators]]` table."""

    kind: str = Field(pattern=r"^[A-Z][A-Za-z0-9]*(\.[a-z0-9-]+)+$")
    plural: str = Field(pattern=r"^[a-z][a-z0-9-]*$")
    namespaced: bool = True
    secret_namespace: FieldPath | None = None  # the field that holds its Secrets' namespace, if not its own
    reads: tuple[Reads, ...] = ()
    creates: tuple[Creates, ...] = ()

    @property
    def group(self) -> str:
        return self.kind.partition(".")[2]

    @model_validator(mode="after")
    def _says_where_its_secrets_are(self) -> Self:
        if not self.namespaced and not self.secret_namespace:
            raise ValueError("a cluster-scoped kind needs secret_namespace")
        return self
