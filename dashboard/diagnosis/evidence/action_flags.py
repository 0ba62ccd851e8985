"""Remembers the ownership annotations that an action set in the template, to notice when an apply reverses them.

Adopt and release change `spec.template` in the cluster. Unless that is also committed, the next apply can undo it.
"""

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
    for entry in sealed.managed_fields or ():
        if entry.manager == SEALBOARD_MANAGER and "spec" in entry.fields:
            stamped = sealed.template.stamps.get(GENERATION_STAMP) == str(sealed.generation)
            return stamped or (entry.time or NEVER) > (authored_at(sealed) or NEVER)
    return False


def ownership_flags(sealed: SealedSecretSnapshot) -> tuple[str, ...]:
    return tuple(flag for flag in OWNERSHIP_FLAGS if sealed.template.flags.get(flag))


def action_flags(evidence: UnsealEvidence) -> tuple[dict[str, bool], int | None]:
    """Returns the flags that actions set (True) or removed (False), and the generation that reversed any of them."""
    sealed, memory = evidence.sealed, evidence.memory
    if evidence.same_generation:
        return memory.action_flags, memory.undone_in
    flags, by_action = ownership_flags(sealed), _made_by_action(sealed)
    # If the manifest changes again after the reversal, the reversal is taken as intended and forgotten.
    wanted_flags = {} if memory.undone_in and not by_action else dict(memory.action_flags)
    if by_action and memory.generation:
        wanted_flags |= {flag: flag in flags for flag in OWNERSHIP_FLAGS if (flag in flags) != (flag in memory.flags)}
    for entry in evidence.sealed_entries:
        if entry.manager == SEALBOARD_MANAGER:
            wanted_flags |= {flag: True for flag in entry.template_flags if flag in flags}
    undone = any((flag in flags) != wanted for flag, wanted in wanted_flags.items())
    return wanted_flags, (memory.undone_in or sealed.generation) if undone else None
