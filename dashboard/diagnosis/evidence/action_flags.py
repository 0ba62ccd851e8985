"""The ownership annotations that actions set in a template, remembered so that their reversal is noticed."""

from dashboard.diagnosis.evidence.key_changes import authored_at
from dashboard.diagnosis.evidence.unseal import NEVER, UnsealEvidence
from dashboard.diagnosis.objects.snapshot import (
    GENERATION_STAMP,
    MANAGED,
    PATCH,
    SEALBOARD_MANAGER,
    SKIP_OWNER,
    SealedSecretSnapshot,
)

OWNERSHIP_FLAGS = (MANAGED, PATCH, SKIP_OWNER)


def _made_by_action(sealed: SealedSecretSnapshot) -> bool:
    for write in sealed.managed_fields or ():
        if write.manager == SEALBOARD_MANAGER and "spec" in write.fields:
            stamped = sealed.template.stamps.get(GENERATION_STAMP) == str(sealed.generation)
            return stamped or (write.time or NEVER) > (authored_at(sealed) or NEVER)
    return False


def ownership_flags(sealed: SealedSecretSnapshot) -> tuple[str, ...]:
    return tuple(flag for flag in OWNERSHIP_FLAGS if sealed.template.flags.get(flag))


def pinned_flags(evidence: UnsealEvidence) -> tuple[dict[str, bool], int | None]:
    """The template flags that actions set or dropped, and the generation that reversed any of them."""
    sealed, memory = evidence.sealed, evidence.memory
    if evidence.same_generation:
        return memory.action_flags, memory.undone_in
    flags, by_action = ownership_flags(sealed), _made_by_action(sealed)
    # Once its authors change the manifest again, they have had their say.
    pinned = {} if memory.undone_in and not by_action else dict(memory.action_flags)
    if by_action and memory.generation:
        pinned |= {flag: flag in flags for flag in OWNERSHIP_FLAGS if (flag in flags) != (flag in memory.flags)}
    for write in sealed.managed_fields or ():
        if write.manager == SEALBOARD_MANAGER:
            pinned |= {flag: True for flag in write.template_flags if flag in flags}
    undone = any((flag in flags) != wanted for flag, wanted in pinned.items())
    return pinned, (memory.undone_in or sealed.generation) if undone else None
