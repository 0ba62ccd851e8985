"""The parts that every pasted command is made of."""

import shlex
from collections.abc import Sequence

from dashboard.diagnosis.cluster.coverage import ClusterInfo

_LONGEST_FILE_NAME = 200


def kubectl(info: ClusterInfo, namespace: str, *words: str) -> str:
    return shlex.join(["kubectl", *context_option(info), *(["-n", namespace] if namespace else []), *words])


def context_option(info: ClusterInfo) -> list[str]:
    return ["--context", info.context] if info.context else []


def chained(commands: Sequence[str]) -> str:
    """In a subshell, so that no variable or trap is left in the shell that it is pasted into."""
    lines = " &&\n".join(commands).split("\n")
    return "\n".join(["(", *(f"  {line}" for line in lines), ")"])


def saved_as_backup(command: str, name: str) -> list[str]:
    """Saves what the command prints in the file "$backup", which is deleted again if the command fails.

    mktemp gives a new file that only its owner can read, away from the current folder, which may be in Git.
    """
    prefix = shlex.quote(f"sealboard-backup.{name}"[:_LONGEST_FILE_NAME].replace("/", "_"))
    return [
        f'backup=$(mktemp "${{TMPDIR:-/tmp}}"/{prefix}.XXXXXX)',
        "trap 'rm -f \"$backup\"' EXIT INT TERM",
        f'{command} >> "$backup"',
        "trap - EXIT INT TERM",
    ]
