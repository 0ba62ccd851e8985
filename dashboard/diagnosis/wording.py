"""Puts findings into words for one viewer, and builds the commands of their remedies."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from shlex import quote
from typing import TYPE_CHECKING, Self

from dashboard.diagnosis.controllers import ControllerSummary
from dashboard.diagnosis.coverage import ClusterInfo
from dashboard.diagnosis.delivery import Delivery
from dashboard.diagnosis.snapshot import ANNOTATION_PREFIX, MANAGED, PATCH, SEALBOARD_MANAGER, Scope, SealedSecret

if TYPE_CHECKING:
    from dashboard.diagnosis.verdict import Verdict

CanSee = Callable[[str, str], bool]  # a cluster's name, and a namespace or "" for what is cluster-scoped
HIDDEN = "(hidden)"
_MAX_LISTED = 8
# Some shells take no comments when pasted into, so a comment holds nothing that they would run.
_ACTIVE_IN_A_SHELL = re.compile(r"[`$;|&<>()\\!]")


def see_all(cluster: str, namespace: str) -> bool:
    return True


def printable(text: str) -> str:
    """Keeps text from a cluster on its line, and out of a terminal's control."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def note(text: str) -> str:
    return "# " + _ACTIVE_IN_A_SHELL.sub("_", printable(text))


def listed(names: Iterable[str]) -> str:
    every = list(names)
    if len(every) > _MAX_LISTED:
        return f"{', '.join(every[:_MAX_LISTED])} and {len(every) - _MAX_LISTED} more"
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def when(moment: datetime | None) -> str:
    if moment is None:
        return "an unknown time"
    return f"{(moment.astimezone(UTC) if moment.utcoffset() else moment):%Y-%m-%d %H:%M:%S} UTC"


def short_kind(kind: str) -> str:
    return kind.partition(".")[0]


class Viewer:
    """Knows the cluster, and what the reader may be told of it."""

    def __init__(self, info: ClusterInfo, can_see: CanSee) -> None:
        self.info = info
        self._can_see = can_see

    def sees(self, namespace: str, cluster: str = "") -> bool:
        return self._can_see(cluster or self.info.name, namespace)

    def named(self, kind: str, namespace: str, name: str) -> str:
        return f"{short_kind(kind)} {name}" if self.sees(namespace) else f"a {short_kind(kind)} that you may not see"

    def the_controller(self, controller: ControllerSummary | None) -> str:
        return (
            f"the controller {controller.key}" if controller and self.sees(controller.namespace) else "the controller"
        )

    def kubectl(self, namespace: str, *words: str) -> str:
        context = ["--context", self.info.context] if self.info.context else []
        return " ".join(map(quote, ["kubectl", *context, *(["-n", namespace] if namespace else []), *words]))

    def on_controller(self, controller: ControllerSummary | None, *verb: str) -> str:
        if controller is None or not self.sees(controller.namespace):
            return note(f"Ask whoever runs the controller for: kubectl {' '.join(verb)}")
        return self.kubectl(controller.namespace, *verb, f"deployment/{controller.name}")


class Words(Viewer):
    """Knows the SealedSecret too."""

    def __init__(
        self,
        info: ClusterInfo,
        can_see: CanSee,
        sealed: SealedSecret,
        controller: ControllerSummary | None,
        delivery: Delivery | None,
    ) -> None:
        super().__init__(info, can_see)
        self.sealed = sealed
        self.controller = controller
        self.delivery = delivery
        self.it = str(sealed.key)
        self.secret = f"Secret {sealed.key}"
        self._blocked = False

    @classmethod
    def of(cls, info: ClusterInfo, can_see: CanSee, verdict: "Verdict") -> Self:
        words = cls(info, can_see, verdict.sealed, verdict.controller, verdict.delivery)
        words._blocked = verdict.blocked
        return words

    def action_for(self, cure: str | None) -> str | None:
        """The action to offer for a finding, given what the controller would do with the Secret as it is."""
        return "adopt" if self._blocked and cure in ("resync", "recreate") else cure

    def repair(self) -> list[str]:
        """Puts the sealed values back into the Secret, by whichever means will work."""
        return self.adopt() if self._blocked else self.after_backup(*self.resync())

    def here(self, *words: str) -> str:
        return self.kubectl(self.sealed.namespace, *words)

    def on_secret(self, verb: str, *words: str) -> str:
        return self.here(verb, f"secret/{self.sealed.name}", *words)

    def on_sealed(self, verb: str, *words: str) -> str:
        return self.here(verb, f"sealedsecret/{self.sealed.name}", *words)

    def in_git(self, change: str, *lines: str) -> list[str]:
        """Says where a change lasts, and the lines to put there."""
        delivery, where = self.delivery, "In Git"
        if delivery and self.sees(delivery.namespace, delivery.cluster):
            origin = delivery.origins[0] if delivery.origins else None
            source = " ".join(filter(None, (origin.repository, origin.path))) if origin else ""
            where = f"In {source or 'the source'}, which {delivery.label} {delivery.name} delivers"
        return [note(f"{where}, {change}"), *(note(f"  {line}") for line in lines)]

    def template_flags(self, *flags: str) -> list[str]:
        lines = [f'{ANNOTATION_PREFIX}{flag}: "true"' for flag in flags]
        return self.in_git("put under spec.template.metadata.annotations:", *lines)

    def resync(self) -> list[str]:
        """Only a change of the spec makes the controller try again."""
        stamp = str(self.sealed.generation + 1)
        annotations = {"sealboard/generation": stamp}
        if self.sealed.template.stamps.get("sealboard/generation") == stamp:
            annotations["sealboard/resync"] = stamp
        patch = json.dumps({"spec": {"template": {"metadata": {"annotations": annotations}}}}, separators=(",", ":"))
        return [self.on_sealed("patch", "--type=merge", f"--field-manager={SEALBOARD_MANAGER}", "-p", patch)]

    def after_backup(self, *commands: str) -> list[str]:
        """Commands that lose values, chained so that none runs unless the one before it worked."""
        file = f"{quote(self.sealed.name)}.backup-$(date +%s).yaml"
        chain = [f"(umask 077 && {self.on_secret('get', '-o', 'yaml')} > {file})", *commands]
        return [
            note("This backs the Secret up first. The file holds its values, so keep it out of Git."),
            *(f"{command} &&" for command in chain[:-1]),
            chain[-1],
        ]

    def adopt(self, flag: str = "") -> list[str]:
        """By default in the way that the manifest asks for: `managed` on a shared Secret would drop others' keys."""
        flag = flag or (PATCH if PATCH in self.sealed.flags | self.sealed.template.flags else MANAGED)
        others = "stay" if flag == PATCH else "will be dropped"
        annotate = self.on_secret("annotate", "--overwrite", f"{ANNOTATION_PREFIX}{flag}=true")
        return [
            note(f"Let the controller overwrite the Secret. Keys that are not sealed {others}."),
            *self.after_backup(annotate, *self.resync()),
        ]

    def reseal(self, keys: Iterable[str]) -> list[str]:
        sealed, controller = self.sealed, self.controller
        words = ["kubeseal", *(["--context", self.info.context] if self.info.context else [])]
        lines = [note("Seal each value for this cluster, from a file named after its key.")]
        if controller and self.sees(controller.namespace):
            words += ["--controller-namespace", controller.namespace]
            words += ["--controller-name", controller.service or controller.name]
        else:
            lines.append(note("Add --controller-namespace and --controller-name unless they are the defaults."))
        words += ["--raw", "--scope", sealed.scope.value, "--namespace", sealed.namespace]
        if sealed.scope is Scope.STRICT:
            words += ["--name", sealed.name]
        every = list(keys)
        for key in every[:_MAX_LISTED]:
            file = re.sub(r"[^\w.-]", "_", key)
            lines.append(" ".join(map(quote, [*words, f"--from-file=./{file}"])))
        if len(every) > _MAX_LISTED:
            lines.append(note(f"Do the same for the other {len(every) - _MAX_LISTED}."))
        return [*lines, *self.in_git("put each result under its key in spec.encryptedData.")]
