"""Mistakes in the ciphertext, its scope or the template."""

import base64
import functools

from tests.support.kubernetes.keys import new_key_secret
from tests.support.kubernetes.manifests import PREFIX, canaries, encoded
from tests.support.scenarios.handle import scenario
from tests.support.servers.processes import scratch_folder


@functools.cache
def unknown_certificate():
    path = scratch_folder("foreign") / "cert.pem"
    path.write_bytes(base64.b64decode(new_key_secret(None)["data"]["tls.crt"]))
    return path


@scenario
def foreign_key(s):
    s.sync()
    s.sync(s.seal(2, certificate=unknown_certificate()))


@scenario
def promoted_prod(s, origin):
    """`origin` is the handle of healthy-promoted-dev in another cluster."""
    s.values = origin.values
    sealed = origin.sealed_secret()
    metadata = {"namespace": s.namespace, "name": s.name}
    s.sync({key: sealed[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": metadata})


@scenario
def moved_namespace(s):
    s.values = canaries()
    sealed = s.cluster.seal("staging", s.name, s.values)
    sealed["metadata"]["namespace"] = s.namespace
    s.sync(sealed)


@scenario
def scope_only_on_template(s):
    sealed = s.seal(scope="cluster-wide")
    del sealed["metadata"]["annotations"]
    s.sync(sealed)


@scenario
def scope_dropped_after_sync(s):
    s.sync(s.seal(scope="namespace-wide"))
    dropped = {"metadata": {"annotations": {f"{PREFIX}namespace-wide": None}}}
    s.cluster.patch("SealedSecret", s.namespace, s.name, dropped, manager="kubectl-annotate")


@scenario
def item_copied(s):
    mail = s.cluster.sync(s.cluster.seal(s.namespace, "mail", canaries(1, ["token"])))
    sealed = s.seal()
    sealed["spec"]["encryptedData"] |= mail["spec"]["encryptedData"]
    s.sync(sealed)


@scenario
def ciphertext_with_space(s):
    sealed = s.seal()
    items = sealed["spec"]["encryptedData"]
    items["password"] = f"{items['password'][:80]} {items['password'][80:]}"
    s.sync(sealed)


@scenario
def ciphertext_is_plain_base64(s):
    sealed = s.seal()
    sealed["spec"]["encryptedData"]["password"] = encoded(s.values)["password"]
    s.sync(sealed)


@scenario
def template_syntax(s):
    s.sync(s.seal(template={"data": {"url": "pg://{{ .username "}}))


@scenario
def template_input_missing(s):
    s.sync(s.seal(template={"data": {"url": "pg://{{ .username }}@{{ .host }}"}}))


@scenario
def template_error_quotes_value(s):
    s.sync(s.seal(template={"data": {"url": "{{ range .password }}x{{ end }}"}}))
