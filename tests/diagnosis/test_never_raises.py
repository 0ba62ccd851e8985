"""Any SealedSecret that the CRD accepts gets a verdict and a report, through the real redactor."""

from datetime import UTC

from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.diagnosis.objects.snapshot import ANNOTATION_PREFIX, BUILT_IN_STAMPS, FLAGS, SEALED_SECRET
from dashboard.diagnosis.probes import wanted_probes
from dashboard.diagnosis.reports.graph import chain_tree
from dashboard.diagnosis.reports.verdict_report import graph_report
from dashboard.kube.redact import Redactor
from tests.diagnosis.builders import (
    CONFIG,
    DB,
    DECRYPT,
    Scene,
    controller,
    deployment,
    env,
    event,
    foreign_secret,
    secret,
    uid,
    write,
)
from tests.support.raw import ciphertext

REDACTOR = Redactor(CONFIG)
MESSAGES = [
    "no key could decrypt secret (password)",
    "illegal base64 data at input byte 3 (password)",
    'template: url:1:2: executing "url" at <.a>: oops (url)',
    'failed update: Resource "db" already exists and is not managed by SealedSecret',
    'Secret "db" is invalid: data[a]: Required value',
    'secrets "db" is forbidden: exceeded quota: q',
]


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def text(*usual):
    return st.sampled_from(usual) | st.text(max_size=8)


times = st.datetimes(timezones=st.just(UTC)).map(lambda moment: moment.isoformat(timespec="seconds"))
keys = text("password", "username", "url")
annotations = st.dictionaries(
    text(*(ANNOTATION_PREFIX + flag for flag in FLAGS), *BUILT_IN_STAMPS, "argocd.argoproj.io/tracking-id"),
    text("true", "1", "2"),
    max_size=3,
)
names = {"annotations": annotations, "labels": st.dictionaries(text("rabbitmq.com/topology-operator"), text("true"))}
template = some(
    metadata=some(name=text("db"), namespace=text("shop"), **names) | st.none(),
    type=text("Opaque", "kubernetes.io/service-account-token"),
    immutable=st.booleans(),
    data=st.dictionaries(keys, text("{{ .host }}", "{{ randAlphaNum 8 }}"), max_size=2) | st.none(),
)
items = st.dictionaries(keys, text(ciphertext(), ciphertext()[:99], "aGVsbG8="), max_size=3)
condition = some(type=text("Synced"), status=text("True", "False"), message=text(*MESSAGES), lastUpdateTime=times).map(
    {"type": "Synced", "status": "False"}.__or__
)
entry = some(
    manager=text("controller", "sealboard"), time=times, fieldsV1=st.sampled_from([{"f:spec": {}}, {"f:status": {}}])
)
sealed_secrets = st.fixed_dictionaries(
    {
        "metadata": some(generation=st.integers(1, 3), creationTimestamp=times, managedFields=st.lists(entry), **names),
        "spec": some(encryptedData=items, template=template, data=st.just("AAAA")),
        "status": some(observedGeneration=st.integers(-1, 3), conditions=st.lists(condition, max_size=2)),
    }
)
secrets = [secret(), foreign_secret(), secret(write("kubectl", 9, ["password"]), flags={"patch": True})]
surroundings = st.lists(
    st.sampled_from([*secrets, event(), event(DECRYPT, when=5), controller("0.15.0"), *deployment(env())]), max_size=4
)


@settings(max_examples=200)
@given(st.lists(sealed_secrets, min_size=1, max_size=2), surroundings)
def test_diagnosis_and_wording_never_raise(versions, objects):
    scene = Scene(*objects)
    for raw in versions:
        raw["metadata"] |= {"namespace": "shop", "name": "db", "uid": uid(SEALED_SECRET, *DB)}
        verdict = scene.put(REDACTOR.redact(SEALED_SECRET, raw)).diagnose()
        assert verdict.findings or verdict.state not in ("failed", "drifted", "pending")
        assert chain_tree(graph_report(scene.cache.info, verdict))
        assert len(wanted_probes(scene.cache, verdict)) <= len(verdict.sealed.items)
        scene.cluster()
