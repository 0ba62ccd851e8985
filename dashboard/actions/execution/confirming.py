"""Follows the stored verdict until the controller has answered. A write that was accepted proves nothing."""

from dashboard.actions.execution.claimed_action import Journal, StopError
from dashboard.diagnosis import waiting
from dashboard.diagnosis.actions.kinds import REPAIRS
from dashboard.diagnosis.objects.snapshot import GENERATION_STAMP
from dashboard.diagnosis.reports.text import describe_failure, listed, printable
from dashboard.diagnosis.reports.verdict_report import FINDING_TITLES
from dashboard.diagnosis.states import Severity, State
from dashboard.diagnosis.verdict import Verdict
from dashboard.diagnosis.waiting import Answer, WaitOutcome
from dashboard.models import Cluster, Refresh


def confirm(journal: Journal) -> None:
    """Only a direct read decides: a watch can be behind, and streams are not ordered among themselves."""
    read = None if journal.is_resting() else journal.fresh_read()
    row = journal.action.current_row()
    if row is None or row.deleted_at or row.verdict.sealed.uid != journal.plan.uid:
        raise StopError("the SealedSecret was deleted before the controller's answer was seen")
    if read and not read.error and not row.cluster.is_stale():
        _judge(journal, row.verdict, read)
        return
    if read:
        journal.note(not_before=journal.after_grace())
    if not journal.is_resting() or read or row.cluster.is_stale():
        _give_up_if_unreadable(journal, row.cluster, failed=bool(read and read.error))
    elif not (journal.progress.unconfirmed or row.cluster.error) and _has_answer(journal, row.verdict):
        journal.note(not_before=None)  # the watches have brought an answer, so the next read need not wait


def _judge(journal: Journal, verdict: Verdict, read: Refresh) -> None:
    intervals, progress = journal.config.intervals, journal.progress
    given, unconfirmed = waiting.confirm(
        _answer(journal, verdict), progress.unconfirmed, read.done_at or read.requested_at, intervals.action_grace
    )
    if given.outcome is WaitOutcome.SYNCED:
        journal.succeed(_success(journal, verdict))
        return
    if given.outcome is not WaitOutcome.WAITING:
        raise StopError(given.reason)
    timeout = intervals.action_timeout
    if unconfirmed is None and journal.is_older_than(timeout):
        raise StopError(
            f"the controller has not answered within {timeout:g} s; "
            f"it may still handle generation {progress.generation}"
        )
    if journal.has_waited(max(timeout, intervals.action_expiry)):
        raise StopError("the Secret kept changing, so no outcome could be confirmed")
    journal.note(unconfirmed=unconfirmed, not_before=journal.after_grace())


def _give_up_if_unreadable(journal: Journal, cluster: Cluster, *, failed: bool) -> None:
    """With no error from the cluster, it is Sealboard's own poller that is away, and that gets longer to come back."""
    intervals = journal.config.intervals
    patience = intervals.action_timeout
    if not (failed or cluster.error):
        patience = max(patience, intervals.action_expiry)
    if journal.has_waited(patience):
        raise StopError(
            f"the cluster could not be read again within {patience:g} s, so the outcome is not known; "
            f"the controller may have handled generation {journal.progress.generation}"
        )


def _has_answer(journal: Journal, verdict: Verdict) -> bool:
    return _answer(journal, verdict).outcome is not WaitOutcome.WAITING


def _answer(journal: Journal, verdict: Verdict) -> Answer:
    """What a wait would answer, except that success also needs all that the plan promised."""
    given = waiting.answer(verdict, generation=journal.progress.generation)
    if given.outcome is WaitOutcome.WAITING:
        return given
    if given.outcome is WaitOutcome.FAILED:
        return given._replace(reason=printable(_failure(verdict)))
    if unmet := _unmet_promise(journal, verdict):
        # Like drift, this can be a Secret that was read a moment before the controller wrote it.
        return Answer(WaitOutcome.FAILED, unmet, provisional=True)
    return given._replace(outcome=WaitOutcome.SYNCED)


def _failure(verdict: Verdict) -> str:
    if verdict.state is State.FAILED:
        return f"the controller reports: {'; '.join(map(describe_failure, verdict.failures)) or 'a failure'}"
    writers = listed(dict.fromkeys(edit.manager for edit in verdict.edits if edit.manager))
    why = f"{writers} has written to the Secret since" if writers else "the Secret's content is wrong"
    return f"the controller reports success, but {why} ({_titles(verdict)})"


def _unmet_promise(journal: Journal, verdict: Verdict) -> str:
    secret, plan = verdict.secret, journal.plan
    if verdict.state is not State.SYNCED or (secret is None and not journal.progress.secret_unseen):
        return "the controller handled it, but Sealboard cannot see the Secret to tell whether it is right"
    if secret is None:
        return ""
    if secret.stamps.get(GENERATION_STAMP) != verdict.sealed.template.stamps.get(GENERATION_STAMP):
        return "the controller reports success, but the Secret lacks the new stamp"
    unmet = REPAIRS[plan.type](verdict, plan.policy).unmet(secret)
    return f"the controller reports success, but {unmet}" if unmet else ""


def _success(journal: Journal, verdict: Verdict) -> str:
    sentences = [f"The controller unsealed generation {verdict.sealed.generation}."]
    if verdict.secret is None:
        sentences.append("Its Secret was not checked.")
    elif any(each.check == "edits" for each in verdict.unchecked):
        sentences.append("Its Secret could not be checked for edits.")
    if journal.plan.git:
        sentences.append("The template change is not in Git yet.")
    if titles := _titles(verdict):
        sentences.append(f"Still to look at: {titles}.")
    return " ".join(sentences)


def _titles(verdict: Verdict) -> str:
    """Generic titles, because a finding's own words can name what a reader of the action may not see."""
    codes = dict.fromkeys(finding.code for finding in verdict.findings if finding.severity is not Severity.INFO)
    return "; ".join(FINDING_TITLES[code] for code in codes)
