import json
import os

import pytest

from dashboard.config import load
from dashboard.errors import UsageError
from dashboard.kube.sources import NoClusterError, resolve_sources
from tests.support.sealboard.commands import sealboard

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/Prod"


@pytest.fixture
def kubeconfig(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    files = []

    def write(*contexts, current=None):
        files.append(tmp_path / f"config-{len(files)}")
        entries = [{"name": name, "context": {"cluster": "c"}} for name in contexts]
        files[-1].write_text(json.dumps({"current-context": current, "contexts": entries}))
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
        return files[-1]

    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    return write


def resolved(**settings):
    return [(source.name, source.context) for source in resolve_sources(load(settings))]


def test_the_default_is_the_first_files_current_context_as_for_kubectl(kubeconfig):
    kubeconfig("dev", current="dev")
    kubeconfig("prod", current="prod")
    assert resolved() == [("dev", "dev")]


def test_names_are_distinct_slugs(kubeconfig):
    kubeconfig(ARN, "a/b", "a:b")
    assert resolved(all_contexts=True) == [
        ("arn-aws-eks-eu-west-1-111122223333-cluster-prod", ARN),
        ("a-b", "a/b"),
        ("a-b-2", "a:b"),
    ]


def test_a_table_names_a_context_and_overrides_the_top_level(kubeconfig):
    kubeconfig(ARN, "dev")
    settings = {"clusters": {"prod": {"context": ARN, "secrets_field_selector": ""}, "dev": {}}}
    prod, dev = resolve_sources(load(settings))
    assert (prod.name, prod.secrets_field_selector) == ("prod", "")
    assert dev.secrets_field_selector == "type!=helm.sh/release.v1"
    assert resolved(contexts=[ARN], **settings) == resolved(contexts=["prod"], **settings) == [("prod", ARN)]


def test_dumps_alone_need_no_kubeconfig(kubeconfig):
    assert resolved(dumps=["x/Prod.json", "-"]) == [("prod", ""), ("stdin", "")]


def test_no_kubeconfig_is_told_from_a_wrong_one(kubeconfig):
    with pytest.raises(NoClusterError):
        resolved()
    kubeconfig("dev", "prod")
    with pytest.raises(UsageError, match="no current context: give --context dev, prod"):
        resolved()
    with pytest.raises(UsageError, match="no context 'stage'; it has dev, prod"):
        resolved(contexts=["stage"])


@pytest.mark.parametrize("text", ["users:\n- token: 'CANARY\n  x: [", "CANARY", "contexts: CANARY"])
def test_a_broken_kubeconfig_is_not_echoed(kubeconfig, text):
    kubeconfig().write_text(text)
    with pytest.raises(UsageError, match=r"not valid YAML at line|not a kubeconfig") as refusal:
        resolved()
    assert "CANARY" not in str(refusal.value)


def test_an_edit_of_the_kubeconfig_is_seen_even_if_its_size_and_time_stay(kubeconfig):
    file = kubeconfig("dev", current="dev")
    assert resolved() == [("dev", "dev")]
    before = file.stat()
    file.write_text(file.read_text().replace("dev", "uat"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert resolved() == [("uat", "uat")]


def test_waiting_for_a_bare_name_in_an_incomplete_context_is_a_usage_error(kubeconfig):
    kubeconfig("dev", current="dev")
    done = sealboard("wait", "db")
    assert (done.code, done.err) == (2, "sealboard: dev: the kubeconfig has no complete context named dev\n")
