"""Puts findings into words for one viewer, and builds the commands of their remedies."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from dashboard.diagnosis.actions.commands import Commands, value_file
from dashboard.diagnosis.actions.kinds import Recreate, Repair, Resync
from dashboard.diagnosis.actions.kinds.adopt import AdoptAsTheManifestAsks
from dashboard.diagnosis.actions.kubectl import kubectl
from dashboard.diagnosis.actions.writes import deletes_secret
from dashboard.diagnosis.cluster.controllers import ControllerSummary
from dashboard.diagnosis.cluster.coverage import ClusterInfo
from dashboard.diagnosis.objects.delivery import PAUSES
from dashboard.diagnosis.objects.kinds import kind_name
from dashboard.diagnosis.objects.snapshot import ANNOTATION_PREFIX, Cause
from dashboard.diagnosis.predict import VALID_KEY
from dashboard.diagnosis.reports.text import MAX_LISTED, listed, note

if TYPE_CHECKING:
    from dashboard.diagnosis.verdict import Verdict

CanSee = Callable[[str, str], bool]  # a cluster's name, and a namespace or "" for what is cluster-scoped
HIDDEN = "(hidden)"
_BACKUP_NOTE = "# This backs the Secret up first, outside this folder, and prints how to restore it."


def see_all(cluster: str, namespace: str) -> bool:
    return True


class Viewer:
    """Knows the cluster, and what the reader may be told of it."""

    def __init__(self, info: ClusterInfo, can_see: CanSee) -> None:
        self.info = info
        self._can_see = can_see

    def sees(self, namespace: str, cluster: str = "") -> bool:
        return self._can_see(cluster or self.info.name, namespace)

    def named(self, kind: str, namespace: str, name: str, beside: str = "") -> str:
        """`beside` is the namespace that goes without saying. Any other is added to the name."""
        if not self.sees(namespace):
            return f"one {kind_name(kind)} that you may not see"
        is_elsewhere = beside and namespace not in ("", beside)
        return f"{kind_name(kind)} {namespace}/{name}" if is_elsewhere else f"{kind_name(kind)} {name}"

    def the_controller(self, controller: ControllerSummary | None) -> str:
        return (
            f"the controller {controller.key}" if controller and self.sees(controller.namespace) else "the controller"
        )

    def kubectl(self, namespace: str, *words: str) -> str:
        return kubectl(self.info, namespace, *words)

    def on_controller(self, controller: ControllerSummary | None, *verb: str) -> str:
        if controller is None or not self.sees(controller.namespace):
            return note(f"Ask whoever runs the controller for: kubectl {' '.join(verb)}")
        return self.kubectl(controller.namespace, *verb, f"deployment/{controller.name}")


class ObjectViewer(Viewer):
    """Knows the SealedSecret too. A method that gives commands which write gives one whole block."""

    def __init__(self, info: ClusterInfo, can_see: CanSee, verdict: "Verdict", is_forecast: bool = False) -> None:
        super().__init__(info, can_see)
        self._is_forecast = is_forecast  # the verdict is about a manifest that has not been applied
        self._verdict = verdict
        self.sealed = verdict.sealed
        self.controller = verdict.controller
        self.delivery = verdict.delivery
        self.it = str(self.sealed.key)
        self.secret = f"Secret {self.sealed.key}"

    def here(self, *words: str) -> str:
        return self.kubectl(self.sealed.namespace, *words)

    def on_secret(self, verb: str, *words: str) -> str:
        return self.here(verb, f"secret/{self.sealed.name}", *words)

    def on_sealed(self, verb: str, *words: str) -> str:
        return self.here(verb, f"sealedsecret/{self.sealed.name}", *words)

    def in_git(self, change: str, *lines: str) -> list[str]:
        """Says where a change lasts, and the lines to put there."""
        delivery, where, obstacle = self.delivery, "In Git", []
        if delivery and self.sees(delivery.namespace, delivery.cluster):
            deliverer = f"{delivery.label} {delivery.name}"
            if delivery.pause != "unlisted":
                where = f"In {' or '.join(delivery.places_to_edit) or 'the source'}, which {deliverer} delivers"
            if delivery.pause:
                obstacle = [note(f"{deliverer} {PAUSES[delivery.pause]}, so a commit alone may not reach the cluster.")]
        return [note(f"{where}, {change}"), *(note(f"  {line}") for line in lines), *obstacle]

    def template_flags(self, *flags: str) -> list[str]:
        lines = [f'{ANNOTATION_PREFIX}{flag}: "true"' for flag in flags]
        return self.in_git("put under spec.template.metadata.annotations:", *lines)

    def action_for(self, cure: str | None) -> str | None:
        """The action to offer for a finding, given what the controller would do with the Secret as it is."""
        if cure not in ("resync", "adopt", "recreate"):
            return cure
        if cure == "adopt" or self._verdict.blocked:
            # A refused adoption is still offered where its plan has the way out that loses less.
            recreate = Recreate(self._verdict)
            is_stuck = (refusal := AdoptAsTheManifestAsks(self._verdict).refusal) and refusal.instead == "recreate"
            return "recreate" if is_stuck and not recreate.dropped_keys else "adopt"
        return "recreate" if self._needs_a_new_secret else cure

    def repair(self) -> list[str]:
        """Puts the sealed values back into the Secret, by whichever means will work."""
        if self._verdict.blocked:
            return self.adopt()
        return self.recreate() if self._needs_a_new_secret else self.resync()

    def resync(self) -> list[str]:
        """Only a change of the spec makes the controller try again."""
        return self._remedy(Resync(self._verdict))

    def adopt(self, flag: str = "") -> list[str]:
        adoption = AdoptAsTheManifestAsks(self._verdict, flag)
        if (refusal := adoption.refusal) and refusal.instead == "recreate" and not refusal.writes:
            return self.recreate()
        return self._remedy(adoption, "Let the controller overwrite the Secret.")

    def recreate(self) -> list[str]:
        return self._remedy(
            Recreate(self._verdict), "Have the Secret made anew. Consumers that start while it is gone will wait."
        )

    def unless_changed(self, *commands: str) -> list[str]:
        """For commands that write, and lose nothing."""
        return self._commands.unless_changed(*commands).split("\n")

    def after_backup(self, *commands: str) -> list[str]:
        """For commands that lose values."""
        return [_BACKUP_NOTE, *self._commands.after_backup(*commands).split("\n")]

    def resync_after(self, command: str) -> list[str]:
        """For a change of metadata, which alone does not make the controller try again."""
        resync = Resync(self._verdict)
        return self._block(resync, self._commands.repair(resync, backup=resync.may_lose_values, first=[command]))

    def reseal(self, keys: Iterable[str] = ()) -> list[str]:
        """Without `keys`, it shows how to seal an item of any name."""
        every, kubeseal = list(keys), self._commands.kubeseal
        shown = every[:MAX_LISTED] or ["KEY"]
        # A delivery tool would undo a change that is not in Git, and an invalid key must be renamed there.
        apply = bool(every) and all(map(VALID_KEY.fullmatch, every)) and not self.delivery and not self._is_forecast
        lines = [note(f"Put each value in a file, and delete that afterwards: {listed(map(value_file, shown))}")]
        if kubeseal.needs_certificate:
            file = kubeseal.certificate_file
            lines.append(note(f"kubeseal may not reach the controller here, so it takes the certificate from {file}."))
            if kubeseal.fetch_certificate():
                lines.append(note("These commands try to fetch that file, which is public, if it is not there."))
            lines.append(note(kubeseal.other_way_to_the_certificate()))
        elif self._visible_controller is None:
            lines.append(note("Add --controller-namespace and --controller-name unless they are the defaults."))
        lines.append(note("This seals them for this cluster" + (", and applies the result." if apply else ".")))
        if apply and self._verdict.secret_presence == "present":
            lines.append(_BACKUP_NOTE)
        lines += self._commands.reseal(shown, apply=apply).split("\n")
        if len(every) > MAX_LISTED:
            lines.append(note(f"Do the same for the other {len(every) - MAX_LISTED}."))
        ending = ", or the next apply brings the old ones back." if apply else ", and apply or push that."
        return [*lines, *self.in_git(f"put the items that this prints under spec.encryptedData{ending}")]

    @property
    def _visible_controller(self) -> ControllerSummary | None:
        return self.controller if self.controller and self.sees(self.controller.namespace) else None

    @cached_property
    def _commands(self) -> Commands:
        return Commands(self.info, self._verdict, self._visible_controller)

    @property
    def _needs_a_new_secret(self) -> bool:
        prediction = Resync(self._verdict).prediction
        return prediction.certain and bool(prediction.causes & {Cause.IMMUTABLE, Cause.TYPE})

    def _remedy(self, repair: Repair, purpose: str = "") -> list[str]:
        if refusal := repair.refusal:
            way_out = self._commands.way_out(refusal)
            reason = note(f"{refusal.reason[0].upper()}{refusal.reason[1:].replace(';', ':')}.")
            return [reason, _BACKUP_NOTE, *way_out.split("\n")] if way_out else [reason]
        block = self._commands.repair(repair, backup=repair.may_lose_values)
        return [*([note(purpose)] if purpose else []), *self._block(repair, block)]

    def _block(self, repair: Repair, block: str) -> list[str]:
        notes = [note(f"This drops {listed(repair.dropped_keys)} from the Secret.")] if repair.dropped_keys else []
        if repair.may_lose_values or deletes_secret(repair.writes()):
            notes.append(_BACKUP_NOTE)
        return [*notes, *block.split("\n")]
