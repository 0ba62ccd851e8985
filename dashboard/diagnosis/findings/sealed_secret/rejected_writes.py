"""Writes that the API server turned down."""

from collections.abc import Iterator
from typing import Self

from dashboard.diagnosis.cluster.controllers import Feature
from dashboard.diagnosis.evidence.facts import Case
from dashboard.diagnosis.findings.base import WARNING, ObjectFinding, error_if
from dashboard.diagnosis.objects.snapshot import Cause, Failure, Key
from dashboard.diagnosis.objects.workloads import NAMESPACE
from dashboard.diagnosis.predict import with_immutability
from dashboard.diagnosis.reports.viewer import Words, listed, note
from dashboard.diagnosis.states import Severity

_DENIALS = (Cause.QUOTA, Cause.RBAC, Cause.ADMISSION)


def immutability_is_gone(case: Case) -> bool:
    return case.absent or _is_mutable(case)


def type_clash_is_gone(case: Case) -> bool:
    return case.absent or (case.secret is not None and case.secret.type == case.sealed.template.type)


def _is_mutable(case: Case) -> bool:
    return case.secret is not None and with_immutability(case.secret, case.sealed).immutable is False


class Terminating(ObjectFinding, kw_only=True, tag="terminating"):
    """The SealedSecret, its Secret or the namespace is being deleted."""

    title = "being deleted"
    what: str  # "namespace", "sealedsecret" or "secret"
    finalizers: tuple[str, ...] = ()

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        refused = Cause.TERMINATING in case.causes
        namespace = case.cache.get(NAMESPACE, Key("", case.sealed.namespace))
        if refused or (namespace and namespace.deleted_at):
            yield cls(what="namespace", severity=error_if(refused))
        elif case.sealed.deleted_at:
            yield cls(what="sealedsecret", severity=WARNING)
        elif case.secret and case.secret.deleted_at:
            yield cls(what="secret", finalizers=case.secret.finalizers, severity=WARNING)

    def summary(self, w: Words) -> str:
        subject = {"namespace": f"The namespace of {w.it}", "secret": w.secret}.get(self.what, w.it)
        return f"{subject} is being deleted."

    def evidence(self, w: Words) -> list[str]:
        return [f"It waits for {listed(self.finalizers) or 'its finalizers'}, and a deletion cannot be called off."]

    def remedy(self, w: Words) -> list[str]:
        name = w.sealed.namespace if self.what == "namespace" else w.sealed.name
        return [
            note("See what holds it, and apply the manifest again afterwards if it is still needed."),
            w.here("get", f"{self.what}/{name}", "-o", "jsonpath={.metadata.finalizers}"),
        ]


class SecretTypeMismatch(ObjectFinding, kw_only=True, tag="secret-type-mismatch"):
    """The template's type is not the Secret's, and a Secret's type cannot change."""

    title = "Secret has another type"
    action = "recreate"
    found: str | None = None

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        found = case.secret.type if case.secret else None
        if Cause.TYPE in case.causes and not type_clash_is_gone(case):
            yield cls(found=found)
        elif found and found != case.sealed.template.type and not case.sealed.deprecated_data:
            yield cls(found=found, severity=WARNING)

    def summary(self, w: Words) -> str:
        return f"{w.it} asks for type {w.sealed.template.type}, but its Secret has {self.found or 'another'}."

    def evidence(self, w: Words) -> list[str]:
        return ["The API server refuses every update that would change a Secret's type."]

    def remedy(self, w: Words) -> list[str]:
        keep = w.in_git(f"set spec.template.type to {self.found or 'its type'} to keep the Secret, and stop here.")
        return [*keep, *w.recreate()]


class SecretImmutable(ObjectFinding, kw_only=True, tag="secret-immutable"):
    """The API server refused the update because the Secret is immutable."""

    title = "Secret is immutable"
    action = "recreate"

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if Cause.IMMUTABLE in case.causes and not immutability_is_gone(case):
            yield cls()

    def summary(self, w: Words) -> str:
        return f"{w.secret} is immutable, so the new values cannot be written."

    def evidence(self, w: Words) -> list[str]:
        return ["The controller reports that the API server refused to change its data."]

    def remedy(self, w: Words) -> list[str]:
        return w.recreate()


class SecretInvalid(ObjectFinding, kw_only=True, tag="secret-invalid"):
    """The API server refused the Secret as invalid, such as for a key that its type requires."""

    title = "Secret would be invalid"
    fields: tuple[str, ...] = ()

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if Cause.INVALID in case.causes:
            yield cls(fields=tuple(field for f in case.failures if f.cause is Cause.INVALID for field in f.fields))

    def summary(self, w: Words) -> str:
        return f"{w.it} unseals to a Secret of type {w.sealed.template.type} that the API server rejects."

    def evidence(self, w: Words) -> list[str]:
        return [f"{field}." for field in self.fields] or ["The controller reports that the Secret is invalid."]

    def remedy(self, w: Words) -> Iterator[str]:
        keys = [field[5 : field.index("]")] for field in self.fields if field.startswith("data[") and "]" in field]
        yield from w.in_git("correct the name or value of those items, labels or annotations, or the type.")
        if keys:
            yield from w.reseal(dict.fromkeys(keys))


class WriteDenied(ObjectFinding, kw_only=True, tag="write-denied"):
    """RBAC, a quota or an admission policy refused the write."""

    title = "write denied"
    action = "resync"
    denial: Failure

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        for failure in case.failures:
            if failure.cause in _DENIALS:
                yield cls(denial=failure)

    def _by(self) -> str:
        return {Cause.QUOTA: "a quota", Cause.RBAC: "RBAC"}.get(self.denial.cause, "an admission policy")

    def group(self) -> str:
        return self.denial.cause

    def heading(self, w: Words) -> str:
        return f"write denied by {self._by()}"

    def summary(self, w: Words) -> str:
        return f"The controller unsealed {w.it}, but {self._by()} kept it from writing the Secret."

    def evidence(self, w: Words) -> Iterator[str]:
        if self.denial.cause is Cause.RBAC:
            yield f"Its service account may not {self.denial.name or 'write'} secrets in this namespace."
        else:
            yield f"The API server names {self.denial.name or self._by()} as the reason."
        yield "The controller does not try again by itself, even once that is settled."

    def remedy(self, w: Words) -> Iterator[str]:
        if self.denial.cause is Cause.QUOTA:
            yield note("Raise the quota, or delete Secrets that are no longer used.")
            yield w.here("describe", "resourcequota")
        elif self.denial.cause is Cause.RBAC:
            yield note("Let the controller get, create, update and delete secrets in this namespace.")
        else:
            yield note("Read what the policy asks for, and meet it in spec.template.")
            yield w.on_sealed("describe")
        yield note("Then have the controller try again.")
        yield from w.resync()


class UnsealFailed(ObjectFinding, kw_only=True, tag="unseal-failed"):
    """The controller reports a failure that fits no other finding."""

    title = "unsealing failed"
    deprecated_data: bool = False

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if case.failed and case.causes <= {Cause.OTHER, Cause.DEPRECATED_DATA}:
            yield cls(deprecated_data=Cause.DEPRECATED_DATA in case.causes)

    def summary(self, w: Words) -> str:
        return f"The controller could not unseal {w.it}."

    def evidence(self, w: Words) -> list[str]:
        if self.deprecated_data:
            return ["It refuses the deprecated field spec.data."]
        return ["Its message is of no known kind, and is not kept because it could quote a value."]

    def remedy(self, w: Words) -> list[str]:
        if self.deprecated_data:
            return [*w.in_git("remove spec.data."), *w.reseal()]
        return [
            note("Read the message."),
            w.on_sealed("describe"),
            note("Settle its cause, and then try again."),
            *w.resync(),
        ]


class ImmutableNotApplied(ObjectFinding, kw_only=True, tag="immutable-not-applied"):
    """The template says `immutable`, which the controller applies only when it creates the Secret."""

    title = "immutable came too late"
    severity: Severity = WARNING

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if case.sealed.template.immutable and case.ok and _is_mutable(case) and case.supports(Feature.IMMUTABLE):
            yield cls()

    def summary(self, w: Words) -> str:
        return f"{w.it} asks for an immutable Secret, but its Secret can still be changed."

    def evidence(self, w: Words) -> list[str]:
        return ["The controller sets immutable only on a Secret that it creates."]

    def remedy(self, w: Words) -> list[str]:
        return [
            note("From then on, a new value needs the Secret to be deleted."),
            *w.unless_changed(w.on_secret("patch", "--type=merge", "-p", '{"immutable":true}', "-o", "name")),
        ]
