"""Sends stored messages, and retries them with growing pauses."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from dashboard.celery import wake
from dashboard.models import ChatReply, Delivery
from dashboard.models.alert import Outgoing
from dashboard.models.job import ClaimLostError
from dashboard.notify import channels, chat_replies
from dashboard.notify.channels.http import REFUSES_THE_MESSAGE, SendError
from dashboard.notify.messages.payload import Digest
from dashboard.notify.messages.text import short_forms, with_missed

log = logging.getLogger(__name__)
Message = TypeVar("Message", bound=Outgoing)
LONGEST_PAUSE = 600
_TRIES_BEFORE_SHORT_FORM = 3


def wake_senders() -> None:
    config = settings.SEALBOARD
    if config.alerts.routes:
        for pk in _next_in_line().values_list("pk", flat=True):
            wake("deliver_alert", str(pk))
    if config.chat.used:
        for pk in chat_replies.ready().values_list("pk", flat=True):
            wake("deliver_reply", str(pk))


def deliver_alert(pk: str) -> None:
    if _next_in_line().filter(pk=pk).exists() and (delivery := Delivery.objects.claim(pk, _claim_seconds())):
        _attempt(delivery, _send_alert, timedelta(seconds=settings.SEALBOARD.alerts.give_up_after))


def deliver_reply(pk: str) -> None:
    if reply := ChatReply.objects.claim(pk, _claim_seconds()):
        _attempt(reply, chat_replies.send, chat_replies.LIFETIME, path="")


def _send_alert(delivery: Delivery) -> None:
    if not (channel := channels.destinations(delivery.route).get(delivery.destination)):
        raise SendError("it is no longer in the settings", final=True)
    digest = with_missed(msgspec.json.decode(delivery.message_json, type=Digest), _missed_before(delivery))
    try:
        channel.send(delivery, digest)
    except SendError as error:
        if not _may_be_the_messages_fault(delivery, error):
            raise
        for short_form in short_forms(digest):
            try:
                channel.send(delivery, short_form)
            except SendError as further:
                if error.final and not further.final:
                    raise  # the short form is not refused, so another try may get it through
            else:
                log.warning("The %s was sent in short form, because %s", delivery, str(error))
                return
        raise


def _may_be_the_messages_fault(delivery: Delivery, error: SendError) -> bool:
    """Whether to try the short forms.

    Some services reject one message with a 500, a 403 or no answer, which looks like an outage. So after a few tries,
    if later messages are waiting, a short form is sent to find out which it is.
    """
    if error.final:
        return error.status in REFUSES_THE_MESSAGE
    is_rate_limited = error.status == HTTPStatus.TOO_MANY_REQUESTS or error.retry_after
    if is_rate_limited or delivery.attempts < _TRIES_BEFORE_SHORT_FORM:
        return False
    return _to_the_same_destination(delivery).filter(created_at__gt=delivery.created_at).exists()


def _missed_before(delivery: Delivery) -> int:
    """How many messages to this destination were given up on since the last one that arrived."""
    earlier = _to_the_same_destination(delivery).filter(created_at__lt=delivery.created_at)
    arrived = earlier.filter(error="").order_by("-created_at").values_list("created_at", flat=True).first()
    return (earlier.filter(created_at__gt=arrived) if arrived else earlier).count()


def _to_the_same_destination(delivery: Delivery) -> QuerySet[Delivery]:
    return Delivery.objects.filter(route=delivery.route, destination=delivery.destination)


def _next_in_line() -> QuerySet[Delivery]:
    """A destination gets its messages in order, so that a retried alert never arrives after its recovery."""
    earlier = Delivery.objects.filter(
        route=OuterRef("route"),
        destination=OuterRef("destination"),
        created_at__lt=OuterRef("created_at"),
        due_at__isnull=False,
    )
    return Delivery.objects.due().filter(~Exists(earlier))


def _claim_seconds() -> float:
    """Much longer than one request may take, because some of Apprise's services need several."""
    timeout: float = settings.SEALBOARD.alerts.timeout
    return 12 * timeout


def _attempt(message: Message, send: Callable[[Message], None], lifetime: timedelta, **when_done: Any) -> None:
    try:
        send(message)
        error = None
    except SendError as caught:
        error = caught
    except Exception:
        log.exception("Sending the %s failed", message)
        error = SendError("of a fault in Sealboard")
    with suppress(ClaimLostError):
        if error is None:
            message.finish(error="", **when_done)
        elif error.final or timezone.now() - message.created_at >= lifetime:
            log.error("Gave up on the %s, because %s", message, str(error))
            message.finish(error=str(error), **when_done)
        else:
            backoff = settings.SEALBOARD.alerts.retry * 2 ** min(message.attempts - 1, 20)
            pause = min(max(backoff, error.retry_after), LONGEST_PAUSE)
            log.warning("The %s will be tried again in %.0f s, because %s", message, pause, str(error))
            message.hold(pause, error=str(error))
