"""Documents that were meant as a SealedSecret, but that Kubernetes would not take for one.

Skipping them like any other kind would let a check succeed on a manifest that can never be applied.
"""

from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

API_VERSION = "bitnami.com/v1alpha1"
KIND = "SealedSecret"


def near_miss(document: dict[str, Any]) -> str:
    """Says what is wrong with a near miss. Returns "" for a real SealedSecret, or for something else entirely."""
    kind, api_version = document.get("kind"), document.get("apiVersion")
    if (kind, api_version) == (KIND, API_VERSION) or not resembles_sealed_secret(document):
        return ""
    faults = [
        f"its {field} is not {right}" if document.get(field) else f"it lacks `{field}: {right}`"
        for field, right in (("apiVersion", API_VERSION), ("kind", KIND))
        if document.get(field) != right
    ]
    return f"this looks like a SealedSecret, but {' and '.join(faults)}"


def resembles_sealed_secret(document: dict[str, Any]) -> bool:
    fields = _lower_keys(document)
    kind, api_version = (str(fields.get(name) or "").lower() for name in ("kind", "apiversion"))
    if _is_spelt_like(kind, "sealedsecret") or api_version.partition("/")[0] == "bitnami.com":
        return True
    # Other operators have kinds of their own with a field of this name.
    of_another_operator = kind and "." in api_version and "bitnami" not in api_version
    has_items = "encrypteddata" in fields or "encrypteddata" in _lower_keys(fields.get("spec"))
    return has_items and not of_another_operator


@lru_cache(maxsize=256)
def _is_spelt_like(text: str, word: str) -> bool:
    """True for about one wrong letter, or two that were swapped."""
    return abs(len(text) - len(word)) <= 2 and SequenceMatcher(None, text, word).ratio() > 0.9


def _lower_keys(value: Any) -> dict[str, Any]:
    return {key.lower(): each for key, each in value.items()} if isinstance(value, dict) else {}
