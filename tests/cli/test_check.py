import json
import re
import subprocess
import sys

import pytest

from tests.support.kubernetes.manifests import MANAGED, SKIP_OWNER
from tests.support.paths import RECORDINGS
from tests.support.raw import ciphertext, recorded, write_list
from tests.support.sealboard.commands import sealboard

GREEN = "\x1b[32m"


def dumps(*names):
    return [arg for name in names for arg in ("--dump", RECORDINGS / f"{name}.json")]


@pytest.mark.parametrize(
    ("recording", "flags", "code"),
    [
        ("healthy", ["--strict"], 0),
        ("old-healthy-stamped", [], 0),
        ("pod-has-old-value", [], 0),
        ("pod-has-old-value", ["--strict"], 1),
        ("value-edited", [], 1),
        ("value-edited", ["--status-only"], 0),
        ("never-processed", [], 1),
        ("healthy", ["--secrets-field-selector", "type=kubernetes.io/tls"], 1),
    ],
)
def test_the_exit_code_says_whether_all_are_synced(recording, flags, code):
    assert sealboard("check", *dumps(recording), *flags).code == code


def test_the_table_has_the_worst_first_and_a_total():
    lines = sealboard("check", *dumps("healthy", "value-edited", "quota")).out.splitlines()
    assert [line.split()[3] for line in lines[:4]] == ["STATE", "failed", "drifted", "synced"]
    assert "write-denied" in lines[1]
    assert "3 SealedSecrets: 1 failed, 1 drifted, 1 synced." in lines


@pytest.mark.parametrize("recording", ["healthy", "value-edited", "consumer-wants-other-key"])
@pytest.mark.parametrize("names", [[], ["db"]])
def test_status_only_never_looks_like_a_checked_secret(recording, names, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    out = sealboard("check", *dumps(recording), *names, "--status-only").out
    object_line, summary = (line for line in out.splitlines() if re.search(r"synced\b", line))
    assert "Secret not checked" in object_line
    assert "1 with the Secret not checked" in summary
    assert GREEN not in out
    assert GREEN in sealboard("check", *dumps("healthy"), *names).out
    result = sealboard("check", *dumps(recording), *names, "--status-only", "-o", "json")
    assert (result.item["secret_checked"], result.json["clusters"][0]["status_only"]) == (False, True)


def test_a_name_gives_the_remedy_and_the_ownership_tree():
    out = sealboard("check", *dumps("pod-has-old-value"), "db").out
    assert "kubectl -n team-6a1b rollout restart deployment/api\n" in out
    assert "└─ Deployment team-6a1b/api" in out
    item = sealboard("check", *dumps("pod-has-old-value"), "team-6a1b/db", "-o", "json").item
    assert [node["name"] for node in item["graph"]["nodes"]] == ["db", "db", "api"]


def test_a_name_is_diagnosed_with_its_neighbours_in_view():
    assert sealboard("check", *dumps("item-copied"), "db", "-o", "json").codes[0] == "item-copied"
    assert sealboard("check", *dumps("item-copied"), "mail").code == 0


def test_a_name_that_does_not_exist_is_no_success():
    done = sealboard("check", *dumps("healthy"), "db", "other/db", "-o", "json")
    assert (done.code, done.json["count"], done.json["not_found"]) == (1, 1, ["other/db"])
    assert "found no SealedSecret other/db" in done.err


@pytest.mark.parametrize("args", [["a/b/c"], ["/db"], ["db", "-f", "x"], ["-f", "-", "--dump", "-"]])
def test_bad_usage_is_refused(args):
    done = sealboard("check", *dumps("healthy"), *args)
    assert (done.code, done.out) == (2, "")


def test_an_unreadable_source_fails_the_check_and_hides_no_other():
    done = sealboard("check", *dumps("healthy", "nowhere"), "-o", "json")
    assert (done.code, done.item["state"]) == (2, "synced")
    assert [bool(cluster["error"]) for cluster in done.json["clusters"]] == [False, True]
    assert "nowhere.json: No such file" in done.err
    assert "1 synced; 1 source could not be read" in sealboard("check", *dumps("healthy", "nowhere")).out


def test_one_manifest_is_lined_up_across_clusters(tmp_path):
    prod = recorded("promoted-prod")
    del prod[3]["spec"]["encryptedData"]["username"]
    sources = [*dumps("healthy-promoted-dev", "healthy"), "--dump", write_list(tmp_path / "prod.json", prod)]
    result = sealboard("check", *sources, "-o", "json").json
    failed, difference = result["items"][0], result["differences"][0]
    assert failed["findings"][0]["code"] == "sealed-for-other-cluster"
    assert difference["fleet_id"] == failed["fleet_id"]
    assert difference["states"] == {"healthy-promoted-dev": "synced", "healthy": "absent", "prod": "failed"}
    assert difference["missing_keys"] == {"prod": ["username"]}


@pytest.mark.parametrize("args", [[], ["db"], ["-o", "json"]])
def test_text_from_a_cluster_cannot_drive_the_terminal(args):
    written = sealboard("dump", *dumps("value-edited")).out
    hostile = written.replace("kubectl-patch", json.dumps("[red]\x1b]0;x\x07\x9b\u202e\nforged")[1:-1])
    out = sealboard("check", "--dump", "-", *args, stdin=hostile.encode()).out
    assert "[red]" in out
    assert out.replace("\n", "").isprintable()
    assert "\nforged" not in out


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [({}, False), ({"FORCE_COLOR": "1", "TERM": "dumb"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_a_log_gets_colour_only_on_request_and_no_line_is_wrapped(variables, coloured, monkeypatch):
    for name in ("FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    plain = sealboard("check", *dumps("value-edited"), "db").out
    for name, value in {"COLUMNS": "40", **variables}.items():
        monkeypatch.setenv(name, value)
    out = sealboard("check", *dumps("value-edited"), "db").out
    assert ("\x1b" in out) is coloured
    assert re.sub(r"\x1b\[\d+m", "", out) == plain
    assert " \n" not in plain


def test_a_locale_without_unicode_gets_the_whole_output():
    dump = sealboard("dump", *dumps("pod-has-old-value")).out.replace('"api"', '"apé"')
    command = [sys.executable, "-m", "dashboard", "check", "--dump", "-", "db"]
    done = subprocess.run(command, input=dump.encode(), capture_output=True, env={"PYTHONIOENCODING": "ascii"})
    assert b"`- Deployment team-6a1b/ap?" in done.stdout


def test_checking_a_dump_loads_neither_django_nor_the_client():
    script = (
        "import sys; from dashboard.cli.main import main; main(sys.argv[1:]);"
        "import dashboard.cli.commands.dump, dashboard.cli.commands.stamp, dashboard.cli.commands.wait;"
        "print('loaded', *{'django', 'kubernetes', 'celery', 'urllib3'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "check", *dumps("foreign-key")], capture_output=True, text=True
    )
    assert done.stdout.endswith("\nloaded\n")


def forecast(recording, change, *flags):
    """Checks the recording's own SealedSecret against it, after a change."""
    held = next(each for each in recorded(recording) if each["kind"] == "SealedSecret")
    manifest = {key: held[key] for key in ("apiVersion", "kind", "spec")}
    manifest["metadata"] = {key: held["metadata"][key] for key in ("namespace", "name")}
    change(manifest)
    return sealboard("check", *dumps(recording), "-f", "-", "-o", "json", *flags, stdin=json.dumps(manifest).encode())


def template(**fields):
    return lambda manifest: manifest["spec"]["template"].update(fields)


def item(key, text):
    return lambda manifest: manifest["spec"]["encryptedData"].update({key: text})


@pytest.mark.parametrize(
    ("recording", "change", "code", "state", "finding"),
    [
        ("healthy", lambda manifest: None, 0, "synced", None),
        ("healthy", template(metadata={"labels": {"a": "b"}}), 0, "synced", None),
        ("value-edited", lambda manifest: None, 1, "drifted", "secret-edited"),
        ("value-edited", template(metadata={"labels": {"a": "b"}}), 0, "synced", "edit-will-be-lost"),
        ("key-added", template(metadata={"labels": {"a": "b"}}), 0, "synced", "edit-will-be-lost"),
        ("healthy-patch-mode", template(metadata={"labels": {"a": "b"}}), 0, "synced", None),
        ("healthy", template(immutable=False), 0, "synced", None),
        ("healthy", item("password", ciphertext()), 1, "unknown", None),
        ("healthy", item("password", "CANARY!"), 1, "failed", "ciphertext-malformed"),
        ("healthy", template(data={"url": "{{ .password"}), 1, "failed", "template-error"),
        ("healthy", template(type="kubernetes.io/basic-auth"), 1, "failed", "secret-type-mismatch"),
        ("healthy-consumer", item("password", None), 1, "synced", "consumer-key-missing"),
        ("healthy-patch-mode", item("username", None), 0, "synced", "key-left-behind"),
        ("preexisting", template(metadata={"annotations": MANAGED}), 1, "failed", "secret-preexisting"),
        ("immutable", item("username", None), 1, "failed", "secret-immutable"),
        ("type-needs-key", item("other", ciphertext()), 1, "failed", "secret-invalid"),
        ("quota", template(metadata={"annotations": SKIP_OWNER}), 1, "failed", "skip-owner-needs-managed"),
    ],
)
def test_a_manifest_is_forecast_against_a_dump(recording, change, code, state, finding):
    done = forecast(recording, change)
    assert (done.code, done.item["state"], done.codes[:1]) == (code, state, [finding] if finding else [])


def test_a_change_that_reverts_a_hand_edit_fails_a_strict_check_and_names_writer_and_key():
    done = forecast("value-edited", template(metadata={"labels": {"a": "b"}}), "--strict")
    assert (done.code, done.codes) == (1, ["edit-will-be-lost"])
    assert "kubectl-patch wrote to password" in done.item["findings"][0]["summary"]
    assert forecast("healthy", template(immutable=False), "--strict").code == 0


def test_ciphertext_that_nobody_could_try_is_not_called_good():
    result = forecast("healthy", lambda manifest: manifest["metadata"].update(name="copy")).item
    assert (result["change"], result["state"], result["unchecked"][0]["check"]) == ("create", "unknown", "decryption")


def test_a_manifest_outside_the_namespaces_to_read_is_refused():
    done = forecast("healthy", lambda manifest: None, "-n", "other")
    assert (done.code, "outside the namespaces" in done.err) == (2, True)


def test_a_manifest_for_a_controller_that_is_down_would_stay_pending(tmp_path):
    objects = recorded("healthy")
    objects[1]["status"]["readyReplicas"] = 0
    manifest = json.dumps(
        objects[3] | {"spec": objects[3]["spec"] | {"template": {"metadata": {"labels": {"a": "b"}}}}}
    )
    done = sealboard("check", "--dump", write_list(tmp_path / "prod.json", objects), "-f", "-", stdin=manifest.encode())
    assert (done.code, "pending after applying" in done.out) == (1, True)
