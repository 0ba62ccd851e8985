"""Every finding. A new one is a class in one of these modules, and a line here that gives its rank."""

from typing import get_args

from dashboard.diagnosis.findings.base import ClusterFinding, Finding, ObjectFinding
from dashboard.diagnosis.findings.cluster import absent, controller, installation, keys, sources
from dashboard.diagnosis.findings.cluster.installation import ClusterIdentityChanged, ClusterUnreachable
from dashboard.diagnosis.findings.sealed_secret import (
    consumers,
    decryption,
    drift,
    forecast,
    items,
    manifest,
    ownership,
    progress,
    refusals,
    stale,
)

__all__ = [
    "CLUSTER_RULES",
    "OBJECT_RULES",
    "AnyClusterFinding",
    "AnyFinding",
    "AnyObjectFinding",
    "ClusterIdentityChanged",
    "ClusterUnreachable",
    "Finding",
]

# Among findings of one severity, causes come before their effects.
AnyObjectFinding = (
    progress.NotWatched
    | progress.StatusStale
    | items.CiphertextMalformed
    | manifest.AnnotationMisplaced
    | decryption.ScopeMismatch
    | decryption.SealedForOtherName
    | decryption.ItemCopied
    | decryption.KeyNotLoaded
    | decryption.SealedForOtherCluster
    | decryption.DecryptFailed
    | manifest.FeatureUnsupported
    | manifest.TemplateError
    | refusals.Terminating
    | ownership.SkipOwnerNeedsManaged
    | ownership.SecretOwnedByOther
    | ownership.SecretPreexisting
    | refusals.SecretTypeMismatch
    | refusals.SecretImmutable
    | refusals.SecretInvalid
    | refusals.WriteDenied
    | refusals.UnsealFailed
    | progress.GenerationNotObserved
    | drift.SecretMissing
    | drift.SecretContested
    | drift.StampDrift
    | drift.SecretEdited
    | drift.SecretKeysDiffer
    | forecast.EditWillBeLost
    | items.ValueExposed
    | manifest.TemplateInputMissing
    | manifest.TemplateChangeUndone
    | ownership.OwnershipLost
    | items.NoItems
    | refusals.ImmutableNotApplied
    | drift.KeyLeftBehind
    | consumers.OwnerConflict
    | consumers.NameReserved
    | consumers.LabelMissing
    | consumers.ConsumerKeyMissing
    | stale.ConsumerStale
    | progress.StatusAbsent
)
AnyClusterFinding = (
    installation.ClusterUnreachable
    | sources.ClusterLeftOut
    | installation.ClusterIdentityChanged
    | installation.CrdMissing
    | installation.AccessDenied
    | sources.NamespaceAbsent
    | controller.ControllerMissing
    | controller.ControllerDown
    | keys.SealingKeyLost
    | keys.SealingKeyMissing
    | absent.RequiredSecretAbsent
    | controller.CertificateExpiring
    | controller.ControllersOverlap
    | controller.ControllerBacklog
    | controller.ControllerOutdated
    | installation.CrdOutdated
    | keys.SealingKeyNew
    | installation.SecretOrphaned
)
AnyFinding = AnyObjectFinding | AnyClusterFinding

OBJECT_RULES: tuple[type[ObjectFinding], ...] = get_args(AnyObjectFinding)
CLUSTER_RULES: tuple[type[ClusterFinding], ...] = get_args(AnyClusterFinding)
