"""Reduces a played scenario and its recording to what must be equal in both."""

import json
import re
from collections import Counter

from tests.support.kubernetes.api import LAST_APPLIED
from tests.support.paths import RECORDINGS

EXPECTED = json.loads((RECORDINGS / "expected.json").read_text())
UID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def with_items_sorted(measured):
    """The controller names failing items in the random order of a Go map."""
    message = measured["message"]
    ordered = message and re.sub(r"(?<=\()[^()]+(?=\)$)", lambda m: ", ".join(sorted(m[0].split(", "))), message)
    return measured | {"message": ordered}


def outline(sealed, secret, events):
    """What a diagnosis can see of an object, less its uids, times and ciphertext."""
    attempts = Counter()
    for event in events:
        attempts[event["type"], event["reason"]] += event["count"]
    found = {
        "generation": sealed["metadata"]["generation"],
        "observed": sealed.get("status", {}).get("observedGeneration"),
        "annotations": sorted(sealed["metadata"].get("annotations", {})),
        "items": sorted(sealed["spec"]["encryptedData"]),
        "template": sealed["spec"]["template"],
        "events": sorted(attempts.items()),
        "secret": secret and secret_outline(secret),
    }
    text = json.dumps(found).replace(sealed["metadata"]["namespace"], "NAMESPACE")
    return json.loads(re.sub(UID, "UID", text))


def secret_outline(secret):
    metadata = secret["metadata"]
    times = sorted({entry["time"] for entry in metadata["managedFields"]})
    return {
        **{key: secret.get(key) for key in ("data", "type", "immutable")},
        **{key: metadata.get(key) for key in ("labels", "ownerReferences")},
        "annotations": {key: key == LAST_APPLIED or value for key, value in metadata.get("annotations", {}).items()},
        "writers": [entry | {"time": times.index(entry["time"])} for entry in metadata["managedFields"]],
    }


def recorded_outline(name):
    namespace, object_name = EXPECTED[name]["object"].split("/")
    items = json.loads((RECORDINGS / f"{name}.json").read_text())["items"]
    here = [item for item in items if item["metadata"].get("namespace") == namespace]
    named = {item["kind"]: item for item in here if item["metadata"]["name"] == object_name}
    uid = named["SealedSecret"]["metadata"]["uid"]
    events = [item for item in here if item["kind"] == "Event" and item["involvedObject"]["uid"] == uid]
    return outline(named["SealedSecret"], named.get("Secret"), events)
