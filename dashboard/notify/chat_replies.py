"""Sends an action's outcome back to the slash command that asked for it."""

import json
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from dashboard.actions import action_report
from dashboard.models import ChatReply
from dashboard.notify.channels.http import SendError, post_json
from dashboard.notify.messages.links import page_url
from dashboard.notify.messages.markup import FORMATS, Message, PageLink, Text

LIFETIME = timedelta(minutes=30)  # how long Slack and Mattermost accept posts to a response_url
_LONGEST_WAIT = timedelta(minutes=25)


def ready() -> QuerySet[ChatReply]:
    """The replies to send now: their action has ended, or their URL will expire soon and they report its progress."""
    ended = Q(action__finished_at__isnull=False) | Q(created_at__lte=timezone.now() - _LONGEST_WAIT)
    return ChatReply.objects.due().filter(ended)


def send(reply: ChatReply) -> None:
    service = settings.SEALBOARD.chat.service(reply.vendor)
    if service is None or reply.action is None:
        raise SendError("it is no longer in the settings", final=True)
    message: Message = [Text(action_report(reply.action).text), PageLink(page_url("action", reply.action.pk))]
    base = urlsplit(service.url)
    body = json.dumps(FORMATS[reply.vendor](message)).encode()
    post_json(f"{base.scheme}://{base.netloc}{reply.path}", body, settings.SEALBOARD.alerts.timeout)
