"""What the field selector on Secrets keeps out of sight."""

from dashboard.config.selectors import Term, parse_field_selector
from dashboard.diagnosis.cluster.coverage import Gap

_HELM_RELEASES = Term("type", False, "helm.sh/release.v1")


class SecretFilter:
    def __init__(self, expression: str) -> None:
        self._terms = parse_field_selector(expression)
        self.gap = Gap(reason="hidden", detail=expression)
        # Whether a Secret that is not listed could still exist, with a type other than the expected one.
        self.hides_types = any(term.field == "type" and term != _HELM_RELEASES for term in self._terms)
        self.hides_names = any(term.field == "metadata.name" for term in self._terms)

    def hides(self, namespace: str, name: str | None, secret_type: str | None) -> bool:
        values = {"metadata.namespace": namespace, "metadata.name": name, "type": secret_type}
        return any((value := values[term.field]) is not None and not term.admits(value) for term in self._terms)
