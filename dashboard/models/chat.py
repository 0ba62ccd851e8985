from django.db import models

from dashboard.models.action import Action
from dashboard.models.alert import Outgoing
from dashboard.models.job import JobQuerySet


class ChatReply(Outgoing):
    """A slash command that asked for an action. The row detects a replay, and is the job that sends the outcome."""

    vendor = models.CharField(max_length=20)
    request_digest = models.CharField(max_length=64, unique=True)
    path = models.TextField(blank=True, help_text="Of the response_url, until it is used; the host is in the settings")
    action = models.ForeignKey(Action, models.CASCADE, null=True, blank=True, related_name="+")

    objects = JobQuerySet["ChatReply"].as_manager()

    class Meta:
        verbose_name_plural = "chat replies"

    def __str__(self) -> str:
        return f"reply to {self.vendor}"
