"""A plan as text to paste: into a shell, and into Git."""

import json
import shlex

from dashboard.actions.reports import PlannedWrite
from dashboard.actions.steps import annotations_of, flags_set
from dashboard.diagnosis.controllers import ControllerSummary
from dashboard.diagnosis.snapshot import ANNOTATION_PREFIX, SEALBOARD_MANAGER, SealedSecret
from dashboard.diagnosis.view import ClusterInfo
from dashboard.kube.writes import annotation_patch

_LENGTHS = r'go-template={{range $key, $value := .data}}{{$key}} {{len (base64decode $value)}}{{"\n"}}{{end}}'


class Commands:
    def __init__(self, cluster: ClusterInfo, sealed: SealedSecret) -> None:
        self._cluster = cluster.name
        self._context = ["--context", cluster.context] if cluster.context else []
        self._sealed = sealed

    def apply(self, writes: list[PlannedWrite]) -> str:
        return " &&\n".join(map(self._write, writes))

    def backup(self) -> str:
        """The file is its owner's alone, and a second run does not overwrite the first."""
        file = shlex.quote(f"{self._cluster}.{self._sealed.namespace}.{self._sealed.name}.secret.yaml")
        return f"(umask 077 && set -C && {self._kubectl('get', 'secret', '-o', 'yaml')} > {file})"

    def value_lengths(self) -> str:
        return self._kubectl("get", "secret", "-o", _LENGTHS)

    def validate(self, controller: ControllerSummary | None) -> str:
        names = ["--controller-namespace", controller.namespace] if controller else []
        names += ["--controller-name", controller.service] if controller and controller.service else []
        kubeseal = shlex.join(["kubeseal", *self._context, *names, "--validate"])
        return f"{self._kubectl('get', 'sealedsecret', '-o', 'json')} | {kubeseal}"

    def _write(self, write: PlannedWrite) -> str:
        if write.verb == "delete":
            return self._kubectl("delete", "secret")
        uid = {"uid": self._sealed.uid} if write.kind == "SealedSecret" else {}
        patch = json.dumps(annotation_patch(write.kind, annotations_of(write), **uid), separators=(",", ":"))
        # Flux undoes what a manager named kubectl-... has set.
        return self._kubectl(
            "patch", write.kind.lower(), "--field-manager", SEALBOARD_MANAGER, "--type", "merge", "-p", patch
        )

    def _kubectl(self, verb: str, kind: str, *arguments: str) -> str:
        namespace, name = self._sealed.key
        return shlex.join(["kubectl", *self._context, "-n", namespace, verb, kind, name, *arguments])


def git_lines(writes: list[PlannedWrite]) -> str:
    """Leaves the stamp out: it has done its work once the controller has seen it."""
    flags = flags_set(writes, "SealedSecret")
    lines = [
        f'        {ANNOTATION_PREFIX}{name}: "true"' if on else f"        # remove {ANNOTATION_PREFIX}{name}"
        for name, on in flags.items()
    ]
    return "\n".join(["spec:", "  template:", "    metadata:", "      annotations:", *lines]) if lines else ""
