"""Plays seeded sequences of writes on a real API server, and holds the poller's verdicts against the real values."""

import os
from collections import Counter
from contextlib import ExitStack
from random import Random

import pytest

from dashboard.models import SealedSecret
from tests.support.sealboard.commands import sealboard
from tests.support.sealboard.polled import polling
from tests.support.waiting import eventually, next_second
from tests.support.write_sequences import Ciphertexts, Sequence

pytestmark = pytest.mark.django_db(transaction=True)

SEEDS = range(*map(int, os.environ.get("SEALBOARD_TEST_SEEDS", "0:1").split(":")))
SIDE_BY_SIDE = int(os.environ.get("SEALBOARD_TEST_SEQUENCES", "30"))
ROUNDS = ("watched", "watched", "watched", "watched", "sealboard down", "controller restarts")


@pytest.mark.parametrize("seed", SEEDS)
def test_no_sequence_of_writes_gives_a_false_green_or_a_lasting_false_alarm(cluster, namespace, seed, record_property):
    random, ciphertexts, counts = Random(seed), Ciphertexts(cluster, namespace), Counter()
    with ExitStack() as server:
        server.enter_context(polling(cluster, namespaces=[namespace]))
        sequences = [
            Sequence(cluster, namespace, f"s{number}", ciphertexts, Random(f"{seed}/{number}"))
            for number in range(SIDE_BY_SIDE)
        ]
        judge(cluster, namespace, sequences, counts)
        for kind in random.sample(ROUNDS, len(ROUNDS)):
            if random.random() < 0.5:
                next_second()
            if kind == "sealboard down":
                server.close()
            for sequence in sequences:
                sequence.steps.append(f"[{kind}]")
                for _ in range(sequence.random.randint(0, 3)):
                    sequence.play(watched=kind != "sealboard down")
                    counts["steps"] += 1
            if kind == "controller restarts":
                cluster.controller.restart()
            elif kind == "sealboard down":
                server.enter_context(polling(cluster, namespaces=[namespace]))
            judge(cluster, namespace, sequences, counts)
    record_property("counts", dict(counts))
    assert counts["differing"] > SIDE_BY_SIDE / 2
    assert counts["differing and drifted"] > counts["differing and unchecked"]


def judge(cluster, namespace, sequences, counts):
    secrets, verdicts = eventually(lambda: caught_up(cluster, namespace, sequences), timeout=60, interval=0.3)
    for sequence in sequences:
        verdict, stored = verdicts[sequence.name], secrets.get(sequence.name)
        unchecked = {"edits", "keys"}.intersection(each.check for each in verdict.unchecked)
        counts["verdicts"] += 1
        counts["clean"] += sequence.clean
        counts["clean and unchecked"] += sequence.clean and bool(unchecked)
        if sequence.differs(stored):
            assert verdict.state != "synced" or unchecked, explain(sequence, verdict, stored)
            counts["differing"] += 1
            counts[f"differing and {'unchecked' if verdict.state == 'synced' else verdict.state}"] += 1
    judge_without_memory(cluster, namespace, sequences, secrets, counts)


def judge_without_memory(cluster, namespace, sequences, secrets, counts):
    """`check` can miss an edit whose traces were erased, so its misses are counted. It must raise no false alarm."""
    checked = sealboard("check", "--kubeconfig", cluster.kubeconfig, "-n", namespace, "-o", "json", probe=False)
    items = {item["name"]: item for item in checked.json["items"]}
    for sequence in sequences:
        item = items[sequence.name]
        assert item["state"] != "drifted" or not sequence.clean, (sequence.steps, item["findings"])
        unchecked = {"edits", "keys"}.intersection(each["check"] for each in item["unchecked"])
        is_green = item["state"] == "synced" and not unchecked
        counts["missed by check"] += is_green and sequence.differs(secrets.get(sequence.name))


def caught_up(cluster, namespace, sequences):
    """The real Secrets and the verdicts on exactly those, once every clean object is synced."""
    secrets, sealed = (by_name(cluster.list(kind, namespace)) for kind in ("Secret", "SealedSecret"))
    rows = SealedSecret.objects.filter(namespace=namespace).select_related("stored_verdict")
    verdicts = {row.name: row.verdict for row in rows}
    for sequence in sequences:
        verdict, stored = verdicts.get(sequence.name), secrets.get(sequence.name)
        assert verdict
        assert verdict.sealed.generation == sealed[sequence.name]["metadata"]["generation"]
        seen = verdict.secret and str(verdict.memory.edit_log.version)
        assert seen == (stored and stored["metadata"]["resourceVersion"]), explain(sequence, verdict, stored)
        assert verdict.state == "synced" or not sequence.clean, explain(sequence, verdict, stored)
    return secrets, verdicts


def by_name(objects):
    return {each["metadata"]["name"]: each for each in objects}


def explain(sequence, verdict, stored):
    lines = [
        f"{sequence.name} is {verdict.state} after: {' '.join(sequence.steps)}",
        stored and stored["metadata"],
        verdict.findings,
        verdict.memory,
        verdict.sealed.status,
        verdict.sealed.managed_fields,
        verdict.events,
    ]
    return "\n".join(map(str, lines))
