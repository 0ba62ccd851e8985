"""Why no key decrypts an item."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Self

from dashboard.diagnosis.cluster.controllers import SealingKey
from dashboard.diagnosis.cluster.fleet import ItemUse, unsealing_in
from dashboard.diagnosis.evidence.facts import Case
from dashboard.diagnosis.evidence.unseal import NEVER
from dashboard.diagnosis.findings.base import LIKELY, ObjectFinding, certain_if, error_if
from dashboard.diagnosis.objects.bindings import Binding
from dashboard.diagnosis.objects.snapshot import ANNOTATION_PREFIX, Cause, Key, Scope
from dashboard.diagnosis.reports.viewer import Words, listed, note, when
from dashboard.diagnosis.states import Confidence

_MAX_PLACES = 10


def foreign_keys(case: Case) -> list[SealingKey]:
    """Sealing keys that someone else added since the controller started."""
    controller = case.controller
    if controller is None or controller.started_at is None:
        return []
    return [
        key
        for key in controller.keys or ()
        if key.made_by and key.made_by not in case.managers and (key.created_at or NEVER) > controller.started_at
    ]


def _unexplained(case: Case) -> set[str]:
    """Digests of the failing items that the controller was not seen to unseal under any name."""
    keys = [key for key in case.undecrypted if not case.answers.get(key)]
    if case.answers and all(case.answers.values()):
        keys = []
    return {item.digest for item in case.sealed.items if item.key in keys}


def _copies(case: Case) -> list[ItemUse]:
    sealed = case.sealed
    digests = {item.digest for item in sealed.items if item.key in case.undecrypted}
    return [use for use in unsealing_in(case.cache, digests) if Key(use.namespace, use.name) != sealed.key]


def _keys_of(case: Case, uses: list[ItemUse]) -> tuple[str, ...]:
    digests = {use.digest for use in uses}
    return tuple(item.key for item in case.sealed.items if item.digest in digests and item.key in case.undecrypted)


class ScopeMismatch(ObjectFinding, kw_only=True, tag="scope-mismatch"):
    """Its scope is not the one it was sealed with. One that has not failed yet will at the controller's next start."""

    title = "sealed with another scope"
    sealed_with: Scope
    keys: tuple[str, ...] = ()
    failing: bool = False

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        for binding, keys in case.sealed_for.items() if case.in_doubt else ():
            if binding.scope is not case.sealed.scope:
                failing = bool(case.undecrypted)
                confidence = certain_if(case.answers)
                yield cls(
                    sealed_with=binding.scope,
                    keys=keys if failing else tuple(item.key for item in case.sealed.items),
                    failing=failing,
                    severity=error_if(failing),
                    confidence=confidence,
                )
                return

    def group(self) -> str:
        return self.sealed_with

    def heading(self, w: Words) -> str:
        return f"sealed with {self.sealed_with} scope"

    def summary(self, w: Words) -> str:
        outcome = "" if self.failing else ", so it will fail when the controller next reads it"
        return f"{w.it} was sealed with {self.sealed_with} scope, but its metadata says {w.sealed.scope}{outcome}."

    def evidence(self, w: Words) -> Iterator[str]:
        if self.confidence is Confidence.CERTAIN:
            yield f"The controller unseals it when asked with {self.sealed_with} scope."
        else:
            yield f"The template, where kubeseal notes the scope, says {self.sealed_with}."
        yield "The controller reads the scope from the SealedSecret's own metadata."

    def remedy(self, w: Words) -> Iterator[str]:
        changes = [] if w.sealed.scope is Scope.STRICT else [f"{ANNOTATION_PREFIX}{w.sealed.scope}-"]
        lines = [] if w.sealed.scope is Scope.STRICT else [f"remove {ANNOTATION_PREFIX}{w.sealed.scope}"]
        if self.sealed_with is not Scope.STRICT:
            changes.append(f"{ANNOTATION_PREFIX}{self.sealed_with}=true")
            lines.append(f'{ANNOTATION_PREFIX}{self.sealed_with}: "true"')
        yield from w.in_git("change metadata.annotations:", *lines)
        yield note("A change of metadata alone does not make the controller try again, so this also resyncs it.")
        yield from w.resync_after(w.on_sealed("annotate", "--overwrite", *changes))


class SealedForOtherName(ObjectFinding, kw_only=True, tag="sealed-for-other-name"):
    """No key decrypts an item, and it was sealed for another name or namespace."""

    title = "sealed for another name or namespace"
    sealed_for: Binding
    keys: tuple[str, ...]

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        # A name cannot change, so it is not the cause for a generation that has unsealed here.
        if case.undecrypted and (case.answers or not case.worked):
            for binding, keys in case.sealed_for.items():
                if not binding.admits(case.sealed):
                    yield cls(sealed_for=binding, keys=keys, confidence=certain_if(case.answers))

    def group(self) -> str:
        return self.sealed_for.namespace

    def heading(self, w: Words) -> str:
        namespace = self.sealed_for.namespace
        if namespace == w.sealed.namespace:
            return "sealed for another name"
        return f"sealed for {namespace}" if w.sees(namespace) else "sealed for another namespace"

    def _place(self, w: Words) -> str:
        binding = self.sealed_for
        if not w.sees(binding.namespace):
            return "another namespace"
        return f"{binding.namespace}/{binding.name}" if binding.name else f"namespace {binding.namespace}"

    def summary(self, w: Words) -> str:
        return f"{w.it} holds {listed(self.keys)} sealed for {self._place(w)}, {self.sealed_for.scope} scope."

    def evidence(self, w: Words) -> Iterator[str]:
        if self.confidence is Confidence.CERTAIN:
            yield f"The controller unseals it when asked for {self._place(w)}."
        else:
            yield f"The template, where kubeseal notes what it sealed for, names {self._place(w)}."

    def remedy(self, w: Words) -> list[str]:
        return [*w.reseal(self.keys), note("Correct or remove the name and namespace in spec.template.metadata too.")]


class ItemCopied(ObjectFinding, kw_only=True, tag="item-copied"):
    """No key decrypts an item, and its ciphertext belongs to another SealedSecret in this cluster."""

    title = "ciphertext copied from another SealedSecret"
    keys: tuple[str, ...]
    sources: tuple[ItemUse, ...]

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if case.undecrypted and not case.decrypts_now:
            # Sharing is legitimate between objects whose scopes give the same binding.
            sources = [use for use in _copies(case) if not _bound_alike(case, use)]
            if sources:
                yield cls(keys=_keys_of(case, sources), sources=tuple(sources[:_MAX_PLACES]))

    def _places(self, w: Words) -> dict[str, None]:
        return dict.fromkeys(
            f"{use.namespace}/{use.name}" if w.sees(use.namespace) else "a SealedSecret in another namespace"
            for use in self.sources
        )

    def summary(self, w: Words) -> str:
        return f"{w.it} holds {listed(self.keys)} with ciphertext that was sealed for {listed(self._places(w))}."

    def evidence(self, w: Words) -> list[str]:
        return [f"The same ciphertext unseals in {place}." for place in self._places(w)]

    def remedy(self, w: Words) -> list[str]:
        return w.reseal(self.keys)


def _bound_alike(case: Case, use: ItemUse) -> bool:
    other, sealed = case.cache.sealed(Key(use.namespace, use.name)), case.sealed
    if other is None or other.scope is not sealed.scope:
        return False
    return sealed.scope is Scope.CLUSTER_WIDE or (
        sealed.scope is Scope.NAMESPACE_WIDE and other.namespace == sealed.namespace
    )


class KeyNotLoaded(ObjectFinding, kw_only=True, tag="key-not-loaded"):
    """No key decrypts an item, and a sealing key was added after a controller without `--watch-for-secrets` started."""

    title = "sealing key not loaded"
    confidence: Confidence = LIKELY
    added: tuple[SealingKey, ...]
    started_at: datetime | None = None

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        controller = case.controller
        if not controller or not case.undecrypted or not _unexplained(case) or controller.flag("watch-for-secrets"):
            return
        if "watch-for-secrets" not in controller.unknown_flags and (added := foreign_keys(case)):
            yield cls(added=tuple(added), started_at=controller.started_at)

    def summary(self, w: Words) -> str:
        return f"{w.it} may need a sealing key that was added after the controller started, and so is not loaded."

    def evidence(self, w: Words) -> Iterator[str]:
        yield f"The controller started at {when(self.started_at)}, without --watch-for-secrets."
        if w.controller and w.sees(w.controller.namespace):
            yield from (f"{key.made_by} added {key.name} at {when(key.created_at)}." for key in self.added)

    def remedy(self, w: Words) -> list[str]:
        return [
            note("A restart loads the key. It also reverts every Secret that was edited by hand."),
            w.on_controller(w.controller, "rollout", "restart"),
        ]


class SealedForOtherCluster(ObjectFinding, kw_only=True, tag="sealed-for-other-cluster"):
    """No key decrypts an item, and the same ciphertext unseals in another cluster."""

    title = "sealed for another cluster"
    keys: tuple[str, ...]
    places: tuple[ItemUse, ...]

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        if not case.undecrypted:
            return
        digests = _unexplained(case) - {use.digest for use in _copies(case)}
        uses = case.fleet.unsealing(digests) if digests else []
        if not uses:
            return
        places = sorted({(use.cluster, use.namespace, use.name): use for use in sorted(uses, key=repr)}.items())
        # Clusters can share keys, and then another name or scope explains it just as well.
        namesake = any(Key(use.namespace, use.name) == case.sealed.key for use in uses)
        yield cls(
            keys=_keys_of(case, uses),
            places=tuple(use for _, use in places[:_MAX_PLACES]),
            confidence=certain_if(case.answers or (namesake and not case.sealed_for)),
        )

    def group(self) -> str:
        return self.places[0].cluster

    def _clusters(self, w: Words) -> str:
        visible = dict.fromkeys(use.cluster for use in self.places if w.sees(use.namespace, use.cluster))
        return f"cluster {listed(visible)}" if visible else "another cluster"

    def heading(self, w: Words) -> str:
        return f"sealed for {self._clusters(w)}"

    def summary(self, w: Words) -> str:
        return f"{w.it} holds {listed(self.keys)} sealed with the key of {self._clusters(w)}."

    def evidence(self, w: Words) -> list[str]:
        return [
            f"The same ciphertext unseals in {use.namespace}/{use.name} on {use.cluster}."
            for use in self.places
            if w.sees(use.namespace, use.cluster)
        ] or ["The same ciphertext unseals in a cluster that you may not see."]

    def remedy(self, w: Words) -> list[str]:
        return w.reseal(self.keys)


class DecryptFailed(ObjectFinding, kw_only=True, tag="decrypt-failed"):
    """No key decrypts these items. It follows any more specific cause."""

    title = "no key decrypts it"
    keys: tuple[str, ...]
    worked: bool = False
    refuted: bool = False  # every candidate was tried in vain
    rivals: bool = False

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        rivals = (
            Cause.DECRYPT in case.causes and sum(c.surely_covers(case.sealed) for c in case.cache.controllers()) > 1
        )
        if Cause.DECRYPT in case.causes and (rivals or not case.decrypts_now):
            yield cls(
                keys=case.keys_for(Cause.DECRYPT) or case.undecrypted,
                worked=case.worked,
                refuted=bool(case.answers) and not any(case.answers.values()),
                rivals=rivals,
            )

    def faulty_keys(self) -> Iterable[str]:
        return self.keys

    def summary(self, w: Words) -> str:
        return f"No key of the controller decrypts {listed(self.keys) or 'the data'} in {w.it}."

    def evidence(self, w: Words) -> Iterator[str]:
        yield "The controller reports: no key could decrypt secret."
        if self.rivals:
            yield "More than one controller covers it, and one without its key overwrites the status."
        elif self.worked:
            yield "This generation has unsealed here before, so its sealing key or its scope annotation is gone."
        if self.refuted:
            yield "Nor does it unseal under another scope or a likely name: its key is foreign, or its end is cut off."

    def remedy(self, w: Words) -> Iterator[str]:
        if self.rivals:
            yield note("Give each controller its own namespaces or --label-selector, and then:")
            yield from w.resync()
            return
        if self.worked:
            yield note("If a sealing key was lost, restore it from its backup and restart the controller. Otherwise:")
        yield from w.reseal(self.keys)
