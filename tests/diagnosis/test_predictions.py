"""The model of the controller against the controller itself, for every state of a Secret and every action."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import product
from typing import NamedTuple

from dashboard.checks.survey import survey
from dashboard.config import Config
from dashboard.diagnosis.actions.kinds import ACTION_KINDS
from dashboard.diagnosis.cluster.fleet import NO_FLEET
from dashboard.diagnosis.diagnose import diagnose
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.diagnosis.predict import is_owned
from dashboard.diagnosis.reports.verdict_report import item_report
from dashboard.kube.sources import resolve_sources
from tests.checks.test_check_live import settings
from tests.support.kubernetes.manifests import MANAGED, PATCH, SKIP_OWNER, canaries, encoded, secret
from tests.support.sealboard.commands import sealboard
from tests.support.waiting import eventually, next_second

ACTIONS = ("resync", "adopt own", "adopt keep", "adopt merge", "release", "recreate")
OTHER_TYPE = "kubernetes.io/basic-auth"
# The controller made these Secrets, from a template with these annotations.
UNSEALED = {"owned": {}, "kept": MANAGED | SKIP_OWNER, "merged": PATCH | SKIP_OWNER}
# Someone else made these, and annotated them after the controller had given up.
HAND_MADE = {"foreign": {}, "managed": MANAGED, "patch": PATCH}
STATES = [
    ("merged", "absent"),
    *product(UNSEALED, ("plain", "edited", "immutable", "immutable-resealed", "immutable-edited", "retyped")),
    *product(["owned"], ("immutable-false", "immutable-false-edited", "immutable-false-resealed")),
    *product(HAND_MADE, ("plain", "immutable", "retyped")),
]


class Example(NamedTuple):
    origin: str
    trait: str
    action: str

    @property
    def name(self):
        return "-".join(self).replace(" ", "-")

    @property
    def sealed_values(self):
        return canaries(2 if self.trait.endswith("resealed") else 1)


class Stage:
    """All examples side by side in one namespace, where they can share their ciphertext."""

    def __init__(self, cluster, namespace, actions):
        self.cluster, self.namespace = cluster, namespace
        self.first, self.second = (cluster.seal(namespace, values=canaries(n), scope="namespace-wide") for n in (1, 2))
        self.examples = [Example(*state, action) for state in STATES for action in actions]
        # Without retries, a Secret that is annotated late stays as it is until the action.
        cluster.controller.restart("--max-unseal-retries=0", "--rate-limit=100", "--rate-limit-burst=100")
        self.each(self.create)
        next_second()
        self.each(self.disturb)

    def each(self, step):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(step, self.examples))

        def all_handled():
            found = self.cluster.list("SealedSecret", self.namespace)
            return all(s.get("status", {}).get("observedGeneration") == s["metadata"]["generation"] for s in found)

        eventually(all_handled, timeout=120)

    def create(self, example):
        if example.origin in HAND_MADE:
            fields = {"immutable": {"immutable": True}, "retyped": {"type": OTHER_TYPE}}.get(example.trait, {})
            values = canaries(9, ("password", "username", "extra"))
            self.cluster.create(secret(self.namespace, example.name, values, labels={"team": "a"}, **fields), "helm")
        template = {"metadata": {"annotations": UNSEALED.get(example.origin, {})}}
        if example.origin in UNSEALED and example.trait.startswith("immutable") and example.trait != "immutable-edited":
            template["immutable"] = "false" not in example.trait
        metadata = self.first["metadata"] | {"name": example.name}
        self.cluster.create(self.first | {"metadata": metadata, "spec": self.first["spec"] | {"template": template}})

    def disturb(self, example):
        def patch(kind, changes):
            self.cluster.patch(kind, self.namespace, example.name, changes)

        edit = {"data": encoded(canaries(9, ("password", "extra")))}
        if example.origin in HAND_MADE:
            patch("Secret", {"metadata": {"annotations": HAND_MADE[example.origin]}})
        elif example.trait in ("edited", "immutable-false-edited"):
            patch("Secret", edit)
        elif example.trait == "immutable-edited":
            patch("Secret", edit | {"immutable": True})
        elif example.trait.endswith("resealed"):
            patch("SealedSecret", {"spec": {"encryptedData": self.second["spec"]["encryptedData"]}})
        elif example.trait == "retyped":
            patch("SealedSecret", {"spec": {"template": {"type": OTHER_TYPE}}})
        elif example.trait == "absent":
            self.cluster.delete("Secret", self.namespace, example.name)

    def write(self, example, writes):
        for write in writes:
            if write.verb == "delete":
                self.cluster.delete("Secret", self.namespace, example.name)
            else:
                patch = write.merge_patch()
                self.cluster.patch(write.kind, self.namespace, example.name, patch, "sealboard")

    def verdicts(self):
        config = Config(kubeconfig=self.cluster.kubeconfig)
        cache, now = survey(resolve_sources(config)[0], config), datetime.now(UTC)
        self.info = cache.info
        return {
            example: diagnose(cache, NamespacedName(self.namespace, example.name), NO_FLEET, None, now)
            for example in self.examples
        }

    def data(self):
        return {each["metadata"]["name"]: each.get("data", {}) for each in self.cluster.list("Secret", self.namespace)}


def repair_of(verdict, action):
    kind, *policy = action.split()
    return ACTION_KINDS[kind](verdict, *policy)


def shape(found, sealed):
    return (found.keys, found.type, is_owned(found, sealed), found.flags, found.label_names)


def test_the_controller_does_what_is_predicted_and_an_action_that_is_allowed_keeps_its_promise(cluster, namespace):
    stage = Stage(cluster, namespace, ACTIONS)
    before, data_before = stage.verdicts(), stage.data()
    repairs = {example: repair_of(before[example], example.action) for example in stage.examples}

    # The writes of refused actions are made too, which shows whether the refusal was right.
    stage.each(lambda example: stage.write(example, repairs[example].writes()))

    after, data_after = stage.verdicts(), stage.data()
    for example, repair in repairs.items():
        prediction, verdict = repair.prediction, after[example]
        old, new = data_before.get(example.name, {}), data_after[example.name]
        assert {failure.cause for failure in verdict.sealed.status.failures} == prediction.causes, example
        if prediction.failures:
            assert new == old, example
            assert repair.refusal or example.action == "resync", example
            continue
        assert shape(verdict.secret, verdict.sealed) == shape(prediction.written, verdict.sealed), example
        assert encoded(example.sealed_values).items() <= new.items(), example
        assert sorted(old.keys() - new.keys()) == repair.dropped_keys, example
        if not repair.refusal:
            assert repair_of(verdict, example.action).why_not_successful(verdict.secret) == "", example
            lost_values = not old.items() <= new.items()
            # A failed update does not tell whether the values would have changed too.
            assert repair.may_lose_values == (lost_values or example.trait == "retyped"), example
            assert (verdict.sealed.template.repaired == str(verdict.sealed.generation)) == lost_values, example

    for example, repair in repairs.items():
        if repair.refusal and repair.refusal.instead:
            assert repairs[example._replace(action=repair.refusal.instead)].refusal is None, example
        # The button beside a finding leads to an action that works, or to a plan that has the way out.
        offered = {finding.action for finding in item_report(stage.info, before[example]).findings}
        if example.action.split()[0] in offered and example.action in ("resync", "adopt own", "recreate"):
            refusal, will_fail = repair.refusal, repair.prediction.failures and repair.prediction.certain
            assert (refusal.writes or "recreate" in refusal.reason) if refusal else not will_fail, example
    allowed = {example.action for example, repair in repairs.items() if not repair.refusal}
    assert allowed == set(ACTIONS)


def test_check_foretells_a_failure_or_a_lost_edit_exactly_where_applying_brings_one(cluster, namespace):
    stage = Stage(cluster, namespace, ("relabel", "reseal"))
    resealed = cluster.seal(namespace, values=canaries(3), scope="namespace-wide")["spec"]["encryptedData"]
    manifests = {}
    for example in stage.examples:
        spec = cluster.get("SealedSecret", namespace, example.name)["spec"]
        if example.action == "reseal":
            spec["encryptedData"] = resealed
        else:
            spec["template"].setdefault("metadata", {})["labels"] = {"tier": "b"}
        manifests[example.name] = stage.first | {
            "metadata": stage.first["metadata"] | {"name": example.name},
            "spec": spec,
        }

    stdin = json.dumps(list(manifests.values())).encode()
    items = sealboard("check", "-f", "-", "-o", "json", stdin=stdin, **settings(dev=(cluster, cluster))).json["items"]
    forecast_items, data_before = {item["name"]: item for item in items}, stage.data()
    stage.each(lambda example: cluster.patch("SealedSecret", namespace, example.name, manifests[example.name]))

    after, data_after = stage.verdicts(), stage.data()
    for example in stage.examples:
        item, old = forecast_items[example.name], data_before.get(example.name, {})
        assert item["state"] == ("synced" if after[example].sealed.status.synced else "failed"), example
        # To take over the sealed keys of a hand-made Secret is what its annotation asks for.
        keys = ("extra",) if example.origin in HAND_MADE else ("password", "extra")
        by_hand = old.items() & encoded(canaries(9, keys)).items()
        is_lost = not by_hand <= data_after[example.name].items()
        assert ("edit-will-be-lost" in {finding["code"] for finding in item["findings"]}) == is_lost, example
