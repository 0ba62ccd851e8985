"""Makes a plan's writes. Each is recorded before it is sent and after, and can be recognised in the cluster."""

from dataclasses import replace
from typing import NamedTuple

from dashboard.actions.clusters import Clusters
from dashboard.actions.execution.claimed_action import Journal, StopError
from dashboard.actions.execution.reading import TOO_LATE, check_still_allowed
from dashboard.actions.planning.plans import fingerprint
from dashboard.diagnosis.actions.kinds import REPAIRS
from dashboard.diagnosis.actions.writes import (
    PlannedWrite,
    WriteState,
    annotations_of,
    deletes_secret,
    flags_set,
    marks_repair,
    patch_template,
)
from dashboard.diagnosis.objects.snapshot import GENERATION_STAMP, NamespacedName, SealedSecretSnapshot, SecretSnapshot
from dashboard.diagnosis.predict import foreign_data_writes, is_owned
from dashboard.diagnosis.reports.text import listed, printable
from dashboard.kube.client.connection import KubeError
from dashboard.kube.client.writes import Writer

TRIES_ON_CONFLICT = 5  # the controller's own status updates move the resourceVersion


class _Look(NamedTuple):
    sealed: SealedSecretSnapshot
    secret: SecretSnapshot | None


def write_plan(journal: Journal, clusters: Clusters) -> None:
    """Returns without having finished when it is worth trying again."""
    if journal.is_resting():
        return
    try:
        connection = clusters.connect(journal.action.cluster, journal.plan.cluster_identity)
        key = NamespacedName(journal.action.namespace, journal.action.name)
        _Writing(journal, Writer(connection, journal.config, key)).run()
    except KubeError as error:
        intervals = journal.config.intervals
        patience = intervals.action_expiry if journal.progress.owes_resync else intervals.action_timeout
        if not _may_pass(error) or journal.has_waited(patience):
            raise StopError(str(error), refused=False) from None
        journal.note(f"It will try again, since {error}.", not_before=journal.after_grace())


def _may_pass(error: KubeError) -> bool:
    return error.status in (None, 409, 429) or _is_in_doubt(error)


def _is_in_doubt(error: KubeError) -> bool:
    return error.status is None or error.status >= 500


def _new_writers(planned: SecretSnapshot | None, look: _Look) -> list[str]:
    """Who, besides the controller, has written the Secret's data since the plan saw it."""
    known = {(write.manager, write.time) for write in (planned.managed_fields if planned else None) or ()}
    writes = foreign_data_writes(look.secret, look.sealed) if look.secret else []
    return sorted({write.manager for write in writes if (write.manager, write.time) not in known})


class _Writing:
    def __init__(self, journal: Journal, writer: Writer) -> None:
        self.journal = journal
        self.writer = writer

    @property
    def writes(self) -> list[PlannedWrite]:
        return self.journal.progress.writes

    def run(self) -> None:
        look = self._look()
        # Once the Secret is deleted, stopping would do more harm than anything that could speak against going on.
        if self._next() is not None and not self._has_deleted():
            look = self._before_writing(look)
        conflicts = 0
        while (index := self._next()) is not None:
            try:
                self._send(index, look)
            except KubeError as error:
                conflicts += 1
                if error.status != 409 or conflicts == TRIES_ON_CONFLICT:
                    raise
            if self._next() is not None:
                look = self._look()
        self.journal.begin("confirming", "It waits for the controller.", not_before=self.journal.after_grace())

    def _before_writing(self, look: _Look) -> _Look:
        try:
            self._check_permission()
        except StopError:
            if not self._has_taken_effect(look):
                raise
            self._mark(len(self.writes) - 1, "skipped")
        if len(self.writes) == 1 or self.journal.progress.has_written:
            return look
        self._check_unchanged(look)
        self._dry_run(look)
        return self._look()

    def _has_taken_effect(self, look: _Look) -> bool:
        """Whether only the last stamp is left, and a retry or a restart of the controller has made it needless."""
        plan, row = self.journal.plan, self.journal.action.current_row()
        is_last = self.journal.progress.has_written and self._next() == len(self.writes) - 1
        if not is_last or flags_set(self.writes[-1:], "SealedSecret") or row is None or look.secret is None:
            return False
        stamp = look.sealed.template.stamps.get(GENERATION_STAMP)
        was_written = stamp == look.secret.stamps.get(GENERATION_STAMP) and (
            stamp or is_owned(look.secret, look.sealed)
        )
        return bool(was_written) and not REPAIRS[plan.type](row.verdict, plan.policy).unmet(look.secret)

    def _next(self) -> int | None:
        return next((index for index, write in enumerate(self.writes) if write.state not in ("made", "skipped")), None)

    def _has_deleted(self) -> bool:
        return any(write.verb == "delete" and write.state == "made" for write in self.writes)

    def _look(self) -> _Look:
        """Reads both objects directly, and settles a write whose answer never came."""
        sealed = self.writer.read_sealed()
        if sealed is None or sealed.uid != self.journal.plan.uid:
            raise StopError("the SealedSecret was deleted after it was planned")
        look = _Look(sealed, None if self.journal.progress.secret_unseen else self.writer.read_secret())
        if (index := self._next()) is not None and self.writes[index].state == "started" and self._landed(index, look):
            self._mark(index, "made")
        return look

    def _landed(self, index: int, look: _Look) -> bool:
        write, progress = self.writes[index], self.journal.progress
        if write.kind == "SealedSecret":
            stamp = look.sealed.template.stamps.get(GENERATION_STAMP)
            return look.sealed.generation > progress.generation and stamp == annotations_of(write)[GENERATION_STAMP]
        is_same = look.secret is not None and progress.secret is not None and look.secret.uid == progress.secret.uid
        if write.verb == "delete":
            return not is_same
        if look.secret is None or not is_same:
            return False
        # A controller that has taken the Secret over since has also replaced its annotations.
        marked = all(look.secret.flags.get(flag) for flag in flags_set([write], "Secret"))
        return marked or is_owned(look.secret, look.sealed)

    def _check_permission(self) -> None:
        """A shorter wait is harmless, because each write first checks that both objects are still as planned."""
        intervals = self.journal.config.intervals
        if self.journal.is_older_than(max(intervals.action_timeout, intervals.action_expiry)):
            raise StopError(TOO_LATE)
        check_still_allowed(self.journal.action)

    def _check_unchanged(self, look: _Look) -> None:
        progress = self.journal.progress
        if look.sealed.generation != progress.generation:
            raise StopError("the SealedSecret changed after it was planned")
        if self._secret_has_moved(progress.secret, look):
            writers = printable(listed(_new_writers(progress.secret, look)))
            raise StopError(
                "the Secret changed after it was planned" + (f": {writers} has written to it" if writers else "")
            )

    def _secret_has_moved(self, planned: SecretSnapshot | None, look: _Look) -> bool:
        secret = look.secret
        if planned is None or secret is None or not self.journal.progress.has_written:
            return fingerprint(planned) != fingerprint(secret)
        # By now the controller and this action have reason to change it. Nobody else has.
        taken = secret.controlled_by not in (None, planned.controlled_by) and not is_owned(secret, look.sealed)
        return secret.uid != planned.uid or bool(_new_writers(planned, look)) or taken

    def _dry_run(self, look: _Look) -> None:
        """Finds out before the first write whether a later one would be turned down."""
        for write in self.writes:
            try:
                self._call(write, look, dry_run=True)
            except KubeError as error:
                if _may_pass(error):
                    raise
                raise StopError(f"a dry run could not {write.verb} the {write.kind}: {error}") from None
        if deletes_secret(self.writes):
            self._check_it_can_be_made_again()
        elif look.secret:
            self._check_it_can_be_updated(look.secret)

    def _check_it_can_be_updated(self, secret: SecretSnapshot) -> None:
        """The plan goes by managedFields, which do not show `immutable` once someone has reset them."""
        if marks_repair(self.writes[-1]) and self.writer.is_immutable(secret):
            raise StopError("the Secret is immutable, so the controller cannot give it other values; recreate it")

    def _check_it_can_be_made_again(self) -> None:
        row = self.journal.action.current_row()
        named = row.verdict.controller if row else None
        known = row.cluster.verdict.controllers if row and row.cluster.verdict else ()
        controller = next((c for c in known if named and (c.namespace, c.name) == (named.namespace, named.name)), None)
        if controller is None:
            raise StopError("no controller is known to handle it")
        try:
            verified = self.writer.verifies(controller)
        except KubeError as error:
            raise StopError(f"the controller could not be asked to verify the ciphertext: {error}") from None
        if not verified:
            raise StopError("the controller says that it cannot unseal the ciphertext")
        try:
            self.writer.try_creating()
        except KubeError as error:
            raise StopError(f"a dry run could not create the new Secret: {error}") from None

    def _send(self, index: int, look: _Look) -> None:
        write = self.writes[index]
        if not self._has_deleted():
            self._check_unchanged(look)
        elif look.sealed.generation != self.journal.progress.generation:
            write = patch_template(look.sealed, repairs=marks_repair(write))
            self.journal.note(writes=[*self.writes[:index], write], generation=look.sealed.generation)
        self._mark(index, "started")
        try:
            self._call(write, look)
        except KubeError as error:
            if _is_in_doubt(error):
                raise
            if _may_pass(error):
                self._mark(index, write.state)  # an earlier try that got no answer can still land
                raise
            self._mark(index, "rejected")
            raise StopError(f"it could not {write.verb} the {write.kind}: {error}", refused=False) from None
        self._mark(index, "made")

    def _call(self, write: PlannedWrite, look: _Look, *, dry_run: bool = False) -> None:
        target = look.sealed if write.kind == "SealedSecret" else look.secret
        if target is None:
            raise StopError("the Secret was deleted after it was planned")
        if write.verb == "delete":
            self.writer.delete(target, dry_run=dry_run)
        else:
            self.writer.annotate(target, annotations_of(write), dry_run=dry_run)

    def _mark(self, index: int, state: WriteState) -> None:
        writes = list(self.writes)
        writes[index] = replace(writes[index], state=state)
        made_generation = state == "made" and writes[index].kind == "SealedSecret"
        self.journal.note(writes=writes, generation=self.journal.progress.generation + made_generation)
