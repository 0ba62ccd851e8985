import csv
import json

import pytest

from dashboard.cli.remote import inventory as remote
from dashboard.kube.sources import EXAMPLE_FLEET
from dashboard.models import Cluster
from dashboard.wsgi import application
from tests.diagnosis.builders import Scene, sealed, secret
from tests.support.kubernetes.manifests import canaries, env_from_key
from tests.support.sealboard.commands import sealboard
from tests.support.sealboard.polled import polling
from tests.support.sealboard.principals import make_token
from tests.support.sealboard.remote import listening
from tests.support.waiting import eventually
from tests.web.scenes import poll

PROD = ("--dump", EXAMPLE_FLEET / "prod.json")


def flags_of(done):
    assert done.code == 0, done.err
    return {item["name"]: item["flags"] for item in done.json["items"]}


def test_the_three_formats_list_the_same_secrets():
    asked = ("inventory", *PROD, "--flag", "not-sealed,wide-scope")
    names = [item["name"] for item in sealboard(*asked, "-o", "json").json["items"]]
    assert {"ldap-bind", "remote-write"} < set(names)
    assert [row["name"] for row in csv.DictReader(sealboard(*asked, "-o", "csv").out.splitlines())] == names
    table = sealboard(*asked)
    assert [line.split()[1] for line in table.out.partition("\n\n")[0].splitlines()[1:]] == names
    assert (table.code, "prod is a dump of" in table.out) == (0, True)


def test_the_flag_overrides_the_setting():
    def old(*args):
        return sealboard("inventory", *PROD, "-o", "json", *args, max_value_age_days=20).json["flags"]["old-value"]

    assert old("--max-age", "9999d") == 0 < old() < old("--max-age", "0")


@pytest.mark.parametrize("args", [("--max-age", "2h"), ("--max-age", "99999"), ("--flag", "unsealed")])
def test_a_wrong_option_is_refused(args):
    with pytest.raises(SystemExit, match="2"):
        sealboard("inventory", *PROD, *args)


def test_a_mistyped_namespace_does_not_look_clean():
    done = sealboard("inventory", *PROD, "-n", "shpo")
    assert (done.code, "no namespace shpo" in done.err) == (2, True)


@pytest.mark.django_db(transaction=True)
def test_a_mistyped_namespace_does_not_look_clean_on_a_server():
    poll(Scene(sealed(), secret()))
    with listening(application) as server:
        token = make_token("viewer")
        done = server.sealboard(token, "inventory", "-n", "shop", "-n", "shpo")
        assert (done.code, "no Secret in the namespace shpo" in done.err) == (2, True)
        assert flags_of(server.sealboard(token, "inventory", "-n", "shop", "--flag", "wide-scope", "-o", "json")) == {}


def test_a_source_that_cannot_be_read_is_in_the_output_and_the_exit_code(tmp_path):
    (broken := tmp_path / "dev.json").write_text("{")
    done = sealboard("inventory", *PROD, "--dump", broken, "-o", "csv")
    first, second, *_ = csv.DictReader(done.out.splitlines())
    assert (first["cluster"], first["name"], first["evidence"], second["evidence"]) == ("dev", "", "unread", "dump")
    assert (done.code, "dev is unread" in done.err) == (2, True)


@pytest.mark.django_db(transaction=True)
def test_a_cluster_and_a_server_that_follows_it_agree(cluster, namespace, monkeypatch):
    monkeypatch.setattr(remote, "PAGE_SIZE", 2)
    asked = ("inventory", "-n", namespace, "-o", "json")
    cluster.sync(cluster.seal(namespace, "db", canaries(1)))
    cluster.kubectl("-n", namespace, "create", "secret", "generic", "plain", "--from-literal=a=CANARY")
    cluster.kubectl("-n", namespace, "create", "secret", "generic", "record", "--type=helm.sh/release.v1")
    with polling(cluster, namespaces=[namespace]), listening(application) as server:
        token = make_token("viewer")

        def served_flags(**expected):
            assert flags_of(server.sealboard(token, *asked)) == expected
            return True

        eventually(lambda: served_flags(db=["unused"], plain=["not-sealed", "unused"]))
        cluster.deploy(namespace, "api", env=env_from_key("db", "password"))
        cluster.kubectl("-n", namespace, "create", "secret", "generic", "later", "--from-literal=a=CANARY")
        eventually(lambda: served_flags(db=[], later=["not-sealed", "unused"], plain=["not-sealed", "unused"]))
        both = [server.sealboard(token, *asked).json, sealboard(*asked, "--kubeconfig", cluster.kubeconfig).json]
        served, local = ([item | {"seen_at": None} for item in each["items"]] for each in both)
        assert served == local
        assert [(item["made_by"], item["readers"]) for item in local[:2]] == [
            ("its SealedSecret", ["Deployment api"]),
            ("kubectl", []),
        ]
        assert "hides Helm's release records" in json.dumps(both[0]["clusters"])
        assert server.sealboard(token, *asked, "--context", "other").code == 2
    with listening(application) as server:
        assert Cluster.objects.get().is_stale()
        done = server.sealboard(token, *asked)
    assert (done.code, {item["evidence"] for item in done.json["items"]}) == (2, {"stale"})
    account = cluster.account({"secrets": "list", "sealedsecrets.bitnami.com": "list"}, [namespace])
    limited = sealboard(*asked, "--kubeconfig", account.kubeconfig)
    assert flags_of(limited)["db"] == ["maybe-unused"]
    assert {"Pod", "Deployment"} < set(limited.json["items"][0]["unseen_kinds"])
