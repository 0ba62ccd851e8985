"""Random writes to a Secret and its SealedSecret, by a model that knows what was sealed."""

import copy
import json
from contextlib import suppress

from tests.support.kubernetes.api import ApiError
from tests.support.kubernetes.manifests import MANAGED, PATCH, canaries, encoded, manifest, secret

MANAGERS = ("kubectl-patch", "kubectl-edit", "flux", "helm", "velero")
LABELLERS = ("kubectl-label", "reflector", "argocd", "kyverno")


class Ciphertexts:
    """Sealed once and cluster-wide, since running kubeseal for each object would take most of the time."""

    def __init__(self, cluster, namespace):
        self.sealed = [
            (values, cluster.seal(namespace, "any", values, scope="cluster-wide"))
            for values in (canaries(1), canaries(1), canaries(2), canaries(3))
        ]
        self.undecryptable = cluster.seal(namespace, "another-name", canaries(4))["spec"]["encryptedData"]


class Sequence:
    """One object and the steps played on it. `clean` is for those that only the controller and labellers touch."""

    def __init__(self, cluster, namespace, name, ciphertexts, random):
        self.cluster, self.namespace, self.name = cluster, namespace, name
        self.random, self._ciphertexts = random, ciphertexts
        self.clean = random.random() < 0.3
        self.steps, self._exports, self._count = [], [], 0
        self._pick_values()
        if not self.clean and random.random() < 0.4:
            flags = random.choice([MANAGED, PATCH])
            values = random.choice([self.sealed_values, canaries(9)])
            cluster.create(secret(namespace, name, values, annotations=flags), random.choice(MANAGERS))
            self.steps.append(f"exists({next(iter(flags)).rpartition('/')[2]}, equal={values == self.sealed_values})")
        cluster.apply(self._manifest)

    def play(self, watched):
        """`watched` is false while Sealboard is down."""
        harmless = [self.label, self.apply_label, self.unlabel, self.reseal, self.resync, self.label_sealed]
        # Only a server that saw the generation before can know that this one is the same: states.md says so.
        harmless += [self.reapply_sealed] * watched
        writes = [self.patch, self.replace, self.apply, self.apply_data, self.apply_string_data] * 2
        hiding = [self.reset, self.apply_nothing, self.relabel_as_writer, self.export, self.apply_export_twice] * 2
        rare = [self.many_labels, self.delete, self.recreate, self.remove_key, self.break_ciphertext, self.forge_status]
        choices = [*harmless, self.many_labels] if self.clean else [*harmless, *writes, *hiding, *rare]
        if not self.clean and self.random.random() < 0.02:
            choices = [self.kubectl_apply_both_ways]  # starting kubectl is slow
        step = self.random.choice(choices)
        with suppress(ApiError):  # such as a conflict with the controller, or a Secret that is gone
            self._detail = ""
            step()
        self.steps.append(f"{step.__name__}({self._detail})")

    def differs(self, stored):
        """Whether the real Secret lacks a sealed value."""
        held = stored.get("data", {}) if stored else {}
        return any(held.get(key) != value for key, value in encoded(self.sealed_values).items())

    # The Secret's values

    def patch(self):
        field = self.random.choice(["data", "stringData"])
        values = self._new_value()
        self._patch({field: encoded(values) if field == "data" else values}, self._manager())

    def replace(self):
        live = self._live()
        live["data"] = live.get("data", {}) | encoded(self._new_value())
        if self.random.random() < 0.5:
            live["metadata"].pop("managedFields", None)
        self.cluster.replace(live, self._manager())

    def apply(self):
        self.cluster.apply(secret(self.namespace, self.name, self.sealed_values | self._new_value()))

    def apply_data(self):
        self._apply(self._manager(), data=encoded(self._new_value()))

    def apply_string_data(self):
        self._apply(self._manager(), stringData=self._new_value())

    def kubectl_apply_both_ways(self):
        text = json.dumps(secret(self.namespace, self.name, self.sealed_values | self._new_value()))
        with suppress(AssertionError):
            self.cluster.kubectl("apply", "-f", "-", stdin=text)
            self.cluster.kubectl("apply", "--server-side", "-f", "-", stdin=text)

    def remove_key(self):
        self._patch({"data": {"password": None}}, self._manager())

    def delete(self):
        self.cluster.delete("Secret", self.namespace, self.name)

    def recreate(self):
        self.delete()
        made = secret(self.namespace, self.name, self.sealed_values | self._new_value(), annotations=MANAGED)
        self.cluster.create(made, self._manager())

    # Writes that can hide an edit

    def reset(self):
        self._patch({"metadata": {"managedFields": [{}]}}, self._manager())

    def apply_nothing(self):
        self._apply(self._manager())

    def relabel_as_writer(self):
        self._apply(self._manager(), {"labels": self._new_label()})

    def export(self):
        self._exports.append(self._live())

    def apply_export_twice(self):
        """The second time changes no value, and puts the export's managedFields back."""
        export = copy.deepcopy(self.random.choice([*self._exports, self._live()]))
        export["data"] = export.get("data", {}) | encoded(self._new_value())
        for field in ("resourceVersion", "uid"):
            del export["metadata"][field]
        manager = self._manager()
        for _ in range(2):
            self.cluster.replace(export, manager)

    # The Secret's metadata

    def label(self):
        self._patch({"metadata": {"labels": self._new_label()}}, self._manager(LABELLERS))

    def apply_label(self):
        self._apply(self._manager(LABELLERS), {"labels": self._new_label()})

    def unlabel(self):
        labels = self._live()["metadata"].get("labels", {})
        self._patch({"metadata": {"labels": dict.fromkeys(labels)}}, self._manager(LABELLERS))

    def many_labels(self):
        for number in range(11):
            self._patch({"metadata": {"labels": self._new_label()}}, f"labeller-{number}")

    # The SealedSecret

    def reseal(self):
        self._pick_values()
        self.cluster.apply(self._manifest)

    def break_ciphertext(self):
        self.sealed_values = canaries(4)
        self._manifest["spec"]["encryptedData"] = self._ciphertexts.undecryptable
        self.cluster.apply(self._manifest)

    def resync(self):
        stamp = str(self._sealed()["metadata"]["generation"] + 1)
        template = {"metadata": {"annotations": {"sealboard/generation": stamp}}}
        self.cluster.patch("SealedSecret", self.namespace, self.name, {"spec": {"template": template}}, "sealboard")

    def reapply_sealed(self):
        """Adds or drops the `creationTimestamp: null` that kubeseal writes, which raises only the generation."""
        live = self._sealed()
        metadata = live["spec"]["template"]["metadata"]
        if metadata.pop("creationTimestamp", True):
            metadata["creationTimestamp"] = None
        self.cluster.replace(live, "kubectl-replace")

    def label_sealed(self):
        changes = {"metadata": {"labels": self._new_label()}}
        self.cluster.patch("SealedSecret", self.namespace, self.name, changes, self._manager(LABELLERS))

    def forge_status(self):
        condition = {"type": "Synced", "status": "True", "lastUpdateTime": "2026-01-01T00:00:00Z"}
        status = {"observedGeneration": self._sealed()["metadata"]["generation"], "conditions": [condition]}
        self.cluster.patch("SealedSecret", self.namespace, self.name, {"status": status}, "velero", "status")

    def _pick_values(self):
        self.sealed_values, sealed = self.random.choice(self._ciphertexts.sealed)
        self._manifest = copy.deepcopy(sealed)
        self._manifest["metadata"]["name"] = self.name

    def _new_value(self):
        key, self._count = self.random.choice(["password", "username"]), self._count + 1
        equal = self.random.random() < 0.3
        self._detail += f"{key}={'sealed' if equal else 'other'} "
        return {key: self.sealed_values[key] if equal else f"CANARY-edit-{self._count}"}

    def _new_label(self):
        self._count += 1
        return {f"label-{self._count}": "x"}

    def _manager(self, among=MANAGERS):
        manager = self.random.choice(among)
        self._detail += f"{manager} "
        return manager

    def _live(self):
        return self.cluster.request("GET", self.cluster.path("Secret", self.namespace, self.name))

    def _sealed(self):
        return self.cluster.get("SealedSecret", self.namespace, self.name)

    def _patch(self, changes, manager):
        self.cluster.patch("Secret", self.namespace, self.name, changes, manager)

    def _apply(self, manager, metadata=None, **fields):
        self._live()  # an apply would create a Secret that is gone or not there yet, which `recreate` covers
        self.cluster.apply_server_side(manifest("v1", "Secret", self.namespace, self.name, metadata, **fields), manager)
