"""Objects as they are before redaction: those of the recordings, and manifests with made-up ciphertext."""

import base64
import json
import random

from tests.support.kubernetes.manifests import manifest
from tests.support.paths import RECORDINGS


def recorded(name):
    return json.loads((RECORDINGS / f"{name}.json").read_text())["items"]


def ciphertext(seed="", value_length=8, rsa_bytes=512):
    """Shaped like kubeseal's output."""
    blob = rsa_bytes.to_bytes(2) + random.Random(seed).randbytes(rsa_bytes + value_length + 16)
    return base64.b64encode(blob).decode()


def sealed_manifest(namespace="shop", name="db", metadata=None, **spec):
    spec = {"encryptedData": {"password": ciphertext(name)}, **spec}
    return manifest("bitnami.com/v1alpha1", "SealedSecret", namespace, name, metadata, spec=spec)


def write_list(path, items):
    path.write_text(json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}))
    return str(path)
