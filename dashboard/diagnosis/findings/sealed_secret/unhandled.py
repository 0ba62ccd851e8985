"""Whether the controller has got to this generation, and whether its status can be believed."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, Self

from dashboard.diagnosis.cluster.controllers import Feature
from dashboard.diagnosis.evidence.facts import Case
from dashboard.diagnosis.evidence.memory import Word
from dashboard.diagnosis.evidence.unseal import NEVER
from dashboard.diagnosis.findings.base import INFO, WARNING, ObjectFinding, certain_if, error_if
from dashboard.diagnosis.findings.sealed_secret.decryption import foreign_keys
from dashboard.diagnosis.findings.sealed_secret.rejected_writes import immutability_is_gone, type_clash_is_gone
from dashboard.diagnosis.objects.snapshot import Cause, Scope, scope_of
from dashboard.diagnosis.reports.viewer import Words, note, when
from dashboard.diagnosis.states import Severity

Reason = Literal["secret-gone", "writable", "replaced", "passing", "verifies", "scope-added", "key-added", "lags"]
_REASONS = {
    "secret-gone": "The Secret that was in the way no longer exists.",
    "writable": "The Secret is now owned, managed or in patch mode.",
    "replaced": "The Secret has since been replaced by one that can take the update.",
    "passing": "The failure was of a passing kind, such as a conflict or a time-out.",
    "verifies": "The controller now verifies the items that it failed on.",
    "scope-added": "The scope annotation was written after the failure, and metadata changes trigger nothing.",
    "key-added": "A sealing key was added after the failure.",
}
_STATUS_DELAY = timedelta(seconds=5)
_SOURCES = {"event": "an event", "stamp": "the Secret's stamp", "write": "the controller's write to the Secret"}


class NotWatched(ObjectFinding, kw_only=True, tag="not-watched"):
    """No controller's namespaces or label selector cover this object."""

    title = "no controller watches it"
    selectors: tuple[str, ...] = ()  # of those that cover its namespace

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if case.unwatched:
            near = [c for c in case.cache.controllers() if c.covers_namespace(case.sealed.namespace)]
            # Some controller has handled it, and an export may have left that one out.
            left_out = case.cache.info.is_partial and case.word is not None
            yield cls(
                selectors=tuple(controller.flags["label-selector"] for controller in near),
                severity=INFO if left_out else error_if(case.pending),
                confidence=certain_if(case.pending),
            )

    def summary(self, w: Words) -> str:
        if self.severity is INFO:
            return f"No controller in this dump watches {w.it}, though one has handled it."
        return f"No controller watches {w.it}, so no change to it will be unsealed."

    def evidence(self, w: Words) -> list[str]:
        found = [f"Its labels do not match --label-selector={selector}." for selector in self.selectors]
        return found or ["Every controller is limited to other namespaces."]

    def remedy(self, w: Words) -> list[str]:
        if self.selectors:
            return w.in_git("give metadata.labels and spec.template.metadata.labels what that selector asks for.")
        return [note(f"Add {w.sealed.namespace} to --additional-namespaces of the controller, and let it write there.")]


class StatusStale(ObjectFinding, kw_only=True, tag="status-stale"):
    """The reported cause is gone, or status lags other evidence, and the controller will not try again."""

    title = "status is out of date"
    action = "resync"
    reason: Reason
    source: str = ""  # what is newer than status
    at: datetime | None = None
    ok: bool = False

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        word = case.word
        if word is None:
            return
        if case.failed and (reason := _cause_gone(case)):
            proven = reason in ("secret-gone", "writable", "replaced") or (
                reason == "verifies" and len(case.answers) == len(case.undecrypted)
            )
            yield cls(reason=reason, at=word.at, confidence=certain_if(proven))
        elif _status_lags(case, word) and _status_is_overdue(case, word):
            severity = WARNING if case.lasted(word.at or case.since) else INFO
            yield cls(reason="lags", source=word.source, at=word.at, ok=word.ok, severity=severity)

    def cure(self) -> str | None:
        return self.action if self.ok or self.reason != "lags" else None

    def summary(self, w: Words) -> str:
        if self.reason == "lags":
            return f"The status of {w.it} does not show the controller's last {'success' if self.ok else 'failure'}."
        return f"The cause of the failure of {w.it} is gone, but the controller has given up on it."

    def evidence(self, w: Words) -> list[str]:
        if self.reason == "lags":
            return [
                f"The newest evidence is {_SOURCES.get(self.source, self.source)}, from {when(self.at)}.",
                "Tools that read only status, as Argo CD does, are misled.",
            ]
        return [f"The controller last tried at {when(self.at)}.", _REASONS[self.reason]]

    def remedy(self, w: Words) -> list[str]:
        return [note("Make the controller try again. Annotating the SealedSecret itself does not."), *w.resync()]


def _status_lags(case: Case, word: Word) -> bool:
    status = case.status_word
    return not case.statusless and (status is None or status.ok != word.ok or bool(_causes(word) - _causes(status)))


def _status_is_overdue(case: Case, word: Word) -> bool:
    """Status follows every unseal by a moment. A dump is not looked at again, so there any lag is told."""
    return case.cache.info.is_dump or case.lasted(word.at or case.since, _STATUS_DELAY)


def _causes(word: Word) -> set[Cause]:
    return {failure.cause for failure in word.failures} - {Cause.OTHER}


def _cause_gone(case: Case) -> Reason | None:
    causes = case.causes
    if causes == {Cause.TRANSIENT}:
        return "passing"
    if causes == {Cause.DECRYPT}:
        return _decryption_mended(case)
    if causes == {Cause.NOT_MANAGED}:
        if case.absent and not case.skips_owner_alone:
            return "secret-gone"
        return "writable" if case.writable else None
    gone = {Cause.IMMUTABLE: immutability_is_gone, Cause.TYPE: type_clash_is_gone}
    if causes and all(cause in gone and gone[cause](case) for cause in causes):
        return "secret-gone" if case.absent else "replaced"
    return None


def _decryption_mended(case: Case) -> Reason | None:
    sealed, failed_at = case.sealed, case.word.at if case.word else None
    if any(item.defect for item in sealed.items) or sum(c.surely_covers(sealed) for c in case.cache.controllers()) > 1:
        return None
    if case.answers or failed_at is None:
        return "verifies" if case.decrypts_now else None
    if (
        sealed.scope is not Scope.STRICT
        and sealed.scope is scope_of(sealed.template.flags)
        and case.supports(Feature.QUIET_METADATA)
        and any(sealed.scope.value in w.flags and (w.time or NEVER) > failed_at for w in sealed.writes or ())
    ):
        return "scope-added"
    watching = case.controller is not None and case.controller.flag("watch-for-secrets")
    return "key-added" if watching and any((k.created_at or NEVER) > failed_at for k in foreign_keys(case)) else None


class GenerationNotObserved(ObjectFinding, kw_only=True, tag="generation-not-observed"):
    """`observedGeneration` is not the generation. It is a warning once that has lasted."""

    title = "generation not observed"
    since: datetime | None = None
    handled: bool = False
    may_be_ignored: bool = False  # a running controller has handled an earlier generation, and may see no change

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        status = case.sealed.status
        behind = not case.statusless and not case.status_word
        if case.word and behind and not _status_is_overdue(case, case.word):
            return
        if case.pending or (
            behind and (case.word or (status and status.observed_generation != case.sealed.generation))
        ):
            since = (case.word and case.word.at) or case.since
            running = not case.unwatched and not (case.controller and case.controller.ready is False)
            yield cls(
                since=case.since,
                handled=bool(case.word),
                may_be_ignored=case.pending and running and status is not None,
                severity=WARNING if case.lasted(since) else INFO,
            )

    def cure(self) -> str | None:
        return "resync" if self.handled or self.may_be_ignored else None

    def summary(self, w: Words) -> str:
        verb = "recorded that it handled" if self.handled else "reported on"
        return f"The controller has not {verb} generation {w.sealed.generation} of {w.it}."

    def evidence(self, w: Words) -> Iterator[str]:
        observed = w.sealed.status.observed_generation if w.sealed.status else None
        yield f"Generation {w.sealed.generation} has been there since {when(self.since)}."
        yield "It has no observedGeneration." if observed is None else f"observedGeneration is {observed}."
        if w.controller and w.controller.ready is False:
            yield "The controller has no ready Pod."
        if self.may_be_ignored:
            yield (
                "The controller ignores a generation whose spec is the same in effect, as after a switch to "
                "server-side apply, `kubectl replace` or Helm's --take-ownership."
            )

    def remedy(self, w: Words) -> list[str]:
        if self.handled:
            return w.resync()
        look = [
            note("See whether the controller is running. After a restart it takes minutes to pass over many objects."),
            w.on_controller(w.controller, "logs", "--tail=50"),
        ]
        if self.may_be_ignored:
            return [note("Make the controller unseal it again."), *w.resync(), note("If that changes nothing:"), *look]
        return look


class StatusAbsent(ObjectFinding, kw_only=True, tag="status-absent"):
    """This controller or CRD gives no status, so the state rests on events, stamps and the Secret."""

    title = "controller writes no status"
    severity: Severity = INFO
    crd: bool = False

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if case.statusless:
            definition = case.cache.definition()
            crd = definition is not None and not definition.has_status
            yield cls(crd=crd, confidence=certain_if(crd or not case.supports(Feature.STATUS)))

    def summary(self, w: Words) -> str:
        return f"The controller writes no status for {w.it}, so its state rests on events, stamps and the Secret."

    def evidence(self, w: Words) -> list[str]:
        if self.crd:
            return ["The CRD has no status subresource."]
        return ["Status needs controller 0.17.0 or later, without --update-status=false."]

    def remedy(self, w: Words) -> list[str]:
        return [
            note("Upgrade the controller and its CRD. Until then, a stamp lets the Secret prove its version:"),
            "sealboard stamp MANIFEST",
        ]
