"""The stored verdict on each SealedSecret, and the tables that index it."""

from functools import cached_property

import msgspec
from django.db import models

from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.diagnosis.states import Severity, State
from dashboard.diagnosis.verdict import Verdict
from dashboard.models.cluster import Cluster

STATES = [(state.value, state.value) for state in State]
SEVERITIES = [(severity.value, severity.value) for severity in Severity]
_VERDICT = msgspec.json.Decoder(Verdict)


def _index_of_present(name: str, *fields: str) -> models.Index:
    """An index of the rows that are not deleted.

    `deleted_at` is included, because SQLite would otherwise read the table to test it. It comes last, because
    PostgreSQL does not use the order of columns that follow one tested with IS NULL.
    """
    return models.Index(fields=[*fields, "deleted_at"], condition=models.Q(deleted_at=None), name=name)


class PresentManager(models.Manager["SealedSecret"]):
    def get_queryset(self) -> models.QuerySet["SealedSecret"]:
        return super().get_queryset().filter(deleted_at=None)


class SealedSecret(models.Model):
    """The last verdict on one object. The row is kept after the object is deleted, for the sake of its history."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="sealed_secrets", db_index=False)
    namespace = models.CharField(max_length=253)
    name = models.CharField(max_length=253)
    fleet_id = models.UUIDField()

    state = models.CharField(max_length=10, choices=STATES)
    severity = models.CharField(max_length=10, choices=SEVERITIES, blank=True)
    urgency = models.PositiveSmallIntegerField(help_text="Higher needs attention sooner; 0 is quietly synced")
    secret_checked = models.BooleanField(db_default=True, help_text="Every check of the Secret's content was made")
    cause = models.TextField(blank=True, help_text="Equal for objects with one root cause")
    generation = models.BigIntegerField()
    observed_generation = models.BigIntegerField(null=True, blank=True)
    key_names = models.TextField(blank=True, help_text="Sorted and comma-separated, to compare across clusters")
    keys_checksum = models.BigIntegerField(default=0, help_text="Of key_names, which is too long for an index")

    key_ages_json = models.TextField(db_default="{}", help_text="Since when each item has had its value")
    # These are Unix times, which every database can calculate with. They are null while unknown.
    oldest_value_epoch = models.BigIntegerField(null=True, blank=True)
    newest_value_epoch = models.BigIntegerField(null=True, blank=True)
    value_change_epoch = models.BigIntegerField(null=True, blank=True, help_text="The last proven change of a value")

    state_since = models.DateTimeField(help_text="When its state, or the finding that is shown with it, began")
    changed_at = models.DateTimeField()
    deleted_at = models.DateTimeField(null=True, blank=True)

    objects = PresentManager()
    including_deleted = models.Manager["SealedSecret"]()

    class Meta:
        verbose_name = "SealedSecret"
        constraints = (models.UniqueConstraint(fields=["cluster", "namespace", "name"], name="one_row_per_object"),)
        indexes = (
            _index_of_present("sealed_by_urgency", "-urgency", "namespace", "name", "cluster"),
            _index_of_present("sealed_by_since", "-state_since", "namespace", "name", "cluster"),
            _index_of_present("sealed_by_bare_name", "name", "namespace", "cluster", "state"),
            # These two cover every column that grants, searches and counts read, and start with the GROUP BY columns.
            _index_of_present(
                "sealed_totals", "cluster", "state", "urgency", "secret_checked", "severity", "namespace", "name", "id"
            ),
            _index_of_present(
                "sealed_by_name",
                *("namespace", "name", "cluster", "urgency", "state", "keys_checksum"),
                *("newest_value_epoch", "value_change_epoch", "id"),
            ),
            models.Index(
                fields=["cluster", "cause", "state", "urgency", "state_since", "namespace", "id", "deleted_at"],
                condition=models.Q(deleted_at=None, urgency__gt=0),
                name="sealed_by_cause",
            ),
            models.Index(fields=["fleet_id"], name="sealed_by_manifest"),
        )

    def __str__(self) -> str:
        return str(self.key)

    @property
    def key(self) -> NamespacedName:
        return NamespacedName(self.namespace, self.name)

    @cached_property
    def verdict(self) -> Verdict:
        """To avoid a query for each row, load lists with `select_related("stored_verdict")`."""
        return self.stored_verdict.verdict


class StoredVerdict(models.Model):
    """The whole verdict as JSON. It has its own table, so that the rows that are counted and sorted stay narrow."""

    sealed_secret = models.OneToOneField(SealedSecret, models.CASCADE, primary_key=True, related_name="stored_verdict")
    verdict_json = models.TextField()

    class Meta:
        db_table = "dashboard_evidence"

    def __str__(self) -> str:
        return f"verdict {self.pk}"

    @property
    def verdict(self) -> Verdict:
        return self.decode(self.verdict_json)

    @staticmethod
    def decode(text: str) -> Verdict:
        return _VERDICT.decode(text)


class StoredFinding(models.Model):
    """Lets lists filter and count by code. The parameters are in the verdict."""

    sealed_secret = models.ForeignKey(SealedSecret, models.CASCADE, related_name="findings")
    code = models.CharField(max_length=40, db_index=True)
    severity = models.CharField(max_length=10, choices=SEVERITIES)

    class Meta:
        db_table = "dashboard_finding"

    def __str__(self) -> str:
        return self.code


class ItemDigest(models.Model):
    """The digest of a ciphertext that unseals in this object. The diagnosis of other clusters looks it up."""

    sealed_secret = models.ForeignKey(SealedSecret, models.CASCADE, related_name="item_digests")
    key = models.TextField()
    digest = models.CharField(max_length=64, db_index=True)

    def __str__(self) -> str:
        return self.digest
