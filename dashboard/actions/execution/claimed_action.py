"""A claimed action, and how its worker stores each step. Every store fails once the claim is lost."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from msgspec import structs

from dashboard.actions.audit import outcome_entry
from dashboard.actions.progress import Phase, decode_plan, encode_plan, encode_progress, progress_of
from dashboard.actions.status import Plan
from dashboard.config import Config
from dashboard.diagnosis.predict import is_deleted_with
from dashboard.models import Action, Refresh


class StopError(Exception):
    """The action cannot go on. The reason is safe to store, and reads as the end of a sentence."""

    def __init__(self, reason: str, *, refused: bool = True) -> None:
        super().__init__(reason)
        self.refused = refused


class Journal:
    def __init__(self, action: Action) -> None:
        self.action = action
        self.config: Config = settings.SEALBOARD
        self.plan = decode_plan(action.plan_json)
        self.progress = progress_of(action)

    def note(self, result: str | None = None, plan: Plan | None = None, **progress: Any) -> None:
        updated = structs.replace(self.progress, **progress)
        self.action.hold(
            self.config.intervals.action_lease,
            result=self.action.result if result is None else result,
            plan_json=encode_plan(plan or self.plan),
            progress_json=encode_progress(updated),
        )
        self.progress, self.plan = updated, plan or self.plan

    def begin(self, phase: Phase, result: str, plan: Plan | None = None, **progress: Any) -> None:
        self.note(result, plan, phase=phase, since=timezone.now(), waited=0, waited_at=timezone.now(), **progress)

    def has_waited(self, seconds: float) -> bool:
        """Counts the time since the last call as time spent waiting for the cluster in this phase.

        Workers come by often, so a long gap means that Sealboard was down. That is not the cluster's fault, and uses
        up no more than a tenth of the time.
        """
        intervals, now = self.config.intervals, timezone.now()
        gap = (now - (self.progress.waited_at or now)).total_seconds()
        waited = self.progress.waited + min(gap, max(intervals.action_timeout / 10, intervals.sweep))
        if self.progress.waited_at is None or gap >= intervals.sweep:
            self.note(waited=waited, waited_at=now)
        return waited > seconds

    def is_older_than(self, seconds: float) -> bool:
        """Of the current phase, including any time for which Sealboard was down."""
        return timezone.now() > (self.progress.since or self.action.created_at) + timedelta(seconds=seconds)

    def is_resting(self) -> bool:
        return self.progress.not_before is not None and timezone.now() < self.progress.not_before

    def after_grace(self) -> datetime:
        return timezone.now() + timedelta(seconds=self.config.intervals.action_grace)

    def fresh_read(self) -> Refresh | None:
        """Asks the poller for a direct read, and gives its answer once, when the verdict from it is stored."""
        refresh = Refresh.objects.filter(pk=self.progress.refresh_id or 0).first()
        if refresh is None:
            action = self.action
            with transaction.atomic():
                asked = Refresh.objects.create(cluster=action.cluster, namespace=action.namespace, name=action.name)
                self.note(refresh_id=asked.pk)
            return None
        if refresh.done_at is None:
            return None
        with transaction.atomic():
            self._forget_refresh()
            self.note(refresh_id=None)
        # An answer that was left lying while Sealboard was down says nothing of the present.
        is_recent = timezone.now() - refresh.done_at < timedelta(seconds=self.config.intervals.action_lease)
        return refresh if is_recent else None

    def succeed(self, result: str) -> None:
        self._finish(Action.Status.SUCCEEDED, result)

    def stop(self, error: StopError) -> None:
        """Only an action that has changed nothing counts as refused."""
        reason = str(error)
        status = Action.Status.REFUSED if error.refused and not self.progress.touched else Action.Status.FAILED
        self._finish(status, f"{reason[0].upper()}{reason[1:].rstrip('.')}. {self._account()}".rstrip())

    def _account(self) -> str:
        if not self.plan.writes:
            return ""
        if not self.progress.touched:
            return "Nothing was written."
        sentences = [
            f"{label}: {'; '.join(texts)}."
            for label, states in (
                ("Writes made", ("made",)),
                ("Sent without an answer", ("started", "unknown")),
                ("Not made", ("planned", "rejected")),
            )
            if (texts := [write.text for write in self.progress.writes if write.state in states])
        ]
        if self.progress.owes_resync:
            sentences.append("The Secret may be missing now: resync it.")
        elif self.plan.type in ("adopt", "release"):
            sentences += self._ownership()
        return " ".join(sentences)

    def _ownership(self) -> list[str]:
        """The plan promised what a deletion would do, and someone may be about to rely on that."""
        row = self.action.current_row()
        if row is None or row.deleted_at:
            return []
        verdict = row.verdict
        if verdict.secret is None or row.cluster.is_stale():
            return ["Do not rely on the plan: check who owns the Secret before you delete the SealedSecret."]
        if is_deleted_with(verdict.sealed, verdict.secret, verdict.controller):
            return ["As things stand, deleting the SealedSecret deletes the Secret."]
        return ["As things stand, the Secret stays if the SealedSecret is deleted."]

    def _finish(self, status: Action.Status, result: str) -> None:
        with transaction.atomic():
            self._forget_refresh()
            self.action.finish(status=status, result=result)
            outcome_entry(self.action).save()

    def _forget_refresh(self) -> None:
        Refresh.objects.filter(pk=self.progress.refresh_id or 0).delete()
