"""Recorded objects under other names."""

import json
from uuid import uuid4

from tests.support.sealboard.stored import recorded_objects


def renamed(recording, namespace, name="db"):
    """The recording's SealedSecret and all that is in its namespace."""
    objects = recorded_objects(recording)
    home = next(each for each in objects if each["kind"] == "SealedSecret")["metadata"]["namespace"]
    own = [each for each in objects if each["metadata"].get("namespace") == home]
    text = json.dumps(own).replace(f'"{home}"', json.dumps(namespace)).replace('"db"', json.dumps(name))
    for each in own:
        text = text.replace(each["metadata"]["uid"], str(uuid4()))
    return json.loads(text)


def many(recording, count, prefix="team"):
    return [each for number in range(count) for each in renamed(recording, f"{prefix}-{number:03}")]
