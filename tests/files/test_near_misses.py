"""No command skips a mistyped SealedSecret without saying so."""

import json
import os

import pytest
import yaml

from dashboard.errors import UsageError
from dashboard.files.documents import File, objects_in, read_files
from tests.support.paths import RECORDINGS
from tests.support.raw import recorded
from tests.support.sealboard.commands import sealboard

DUMP = RECORDINGS / "healthy.json"
GOOD = next(each for each in recorded("healthy") if each["kind"] == "SealedSecret")
READERS = {
    "check -f": ["check", "--dump", DUMP, "-f"],
    "check --dump": ["check", "--dump"],
    "dump": ["dump", "--dump"],
    "wait": ["wait", "--dump", DUMP, "-f"],
    "stamp": ["stamp"],
    "stamp --check": ["stamp", "--check"],
    "digest": ["digest"],
}


def changed(**fields):
    return {key: value for key, value in (GOOD | fields).items() if value is not None}


def read(text):
    return [found.kind for found in objects_in(File("in.yaml", text.encode()))]


@pytest.fixture
def prod(tmp_path):
    (tmp_path / "prod").mkdir()
    (tmp_path / "prod/good.yaml").write_text(yaml.safe_dump(GOOD))
    return tmp_path / "prod"


@pytest.mark.parametrize("command", READERS)
def test_a_near_miss_behind_a_link_to_a_folder_stops_every_command(prod, command):
    (prod.parent / "shared").mkdir()
    (prod.parent / "shared/db.yaml").write_text("# shared\n" + yaml.safe_dump(changed(kind=None)))
    (prod / "shared").symlink_to("../shared")
    done = sealboard(*READERS[command], prod)
    fault = "this looks like a SealedSecret, but it lacks `kind: SealedSecret`"
    assert (done.code, done.err) == (2, f"sealboard: {prod}/shared/db.yaml, line 2: {fault}\n")


def test_each_file_is_read_once_and_under_its_own_path_however_links_loop(prod):
    (prod / "real").mkdir()
    (prod / "real/other.yaml").touch()
    for link, target in {"a": "real", "a.yaml": "good.yaml", "self": ".", "real/up": "..", "top": ".."}.items():
        (prod / link).symlink_to(target)
    os.mkfifo(prod / "pipe.yaml")
    assert [file.path for file in read_files(str(prod))] == [f"{prod}/good.yaml", f"{prod}/real/other.yaml"]


@pytest.mark.parametrize(("link", "target"), [("shared", "../gone"), ("db.yaml", "gone.yaml"), ("loop", "loop")])
def test_a_link_that_leads_nowhere_is_an_error(prod, link, target):
    (prod / link).symlink_to(target)
    done = sealboard(*READERS["check -f"], prod)
    assert (done.code, done.err) == (2, f"sealboard: {prod}/{link}: this symbolic link leads nowhere\n")


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        (changed(kind=None), "lacks `kind: SealedSecret`"),
        (changed(kind=None, Kind="SealedSecret"), "lacks `kind"),
        (changed(kind=None, apiVersion=None), "lacks `apiVersion: bitnami.com/v1alpha1` and it lacks `kind"),
        ({"encryptedData": {"a": "CANARY"}}, "lacks `apiVersion"),
        (changed(apiVersion=None), "lacks `apiVersion"),
        *(
            (changed(apiVersion=wrong), "its apiVersion is not bitnami.com/v1alpha1")
            for wrong in ("bitnami.io/v1alpha1", "bitnami.com/v1", "bitnami.com", "v1", "v1alpha1", "x.io/v1", 1)
        ),
        *(
            (changed(kind=wrong), "its kind is not SealedSecret")
            for wrong in ("sealedsecret", "SealedSecrets", "SealdSecret", "Secret", "CANARY", ["SealedSecret"])
        ),
        (changed(kind="Secret", apiVersion="v1"), "its apiVersion is not .* and its kind is not"),
        (changed(kind="SealedSecert", apiVersion="x.io/v1", spec=None), "its kind is not"),
        ({"apiVersion": "v1", "kind": "list", "items": [GOOD]}, "its kind is not List"),
        ({"apiVersion": "v1", "kind": "List", "item": [GOOD]}, "it lacks `items`"),
    ],
)
def test_a_near_miss_is_named_and_not_quoted(document, fault):
    with pytest.raises(UsageError, match=f"^in.yaml, line 1: this looks like .*{fault}") as raised:
        read(yaml.safe_dump(document))
    assert "CANARY" not in str(raised.value)


BAD = {"a-marker": 1, "apiVersion": "bitnami.io/v1alpha1", "kind": "SealedSecret"}
LIST = {"apiVersion": "v1", "metadata": {"items": ["\N{KEY}"]}, "items": [GOOD, "text", BAD], "kind": "List"}


@pytest.mark.parametrize(
    "text",
    [
        yaml.safe_dump_all([GOOD, BAD]),
        yaml.safe_dump_all([GOOD, LIST, GOOD], sort_keys=False),
        yaml.safe_dump(LIST | {"items": [GOOD, LIST]}),
        yaml.safe_dump([GOOD, BAD]).replace("\n", "\r\n"),
        yaml.safe_dump({"apiVersion": "bitnami.io/v1", "kind": "SealedSecretList", "items": [{"a-marker": 1}]}),
        "\n".join(json.dumps(each, indent="\t") for each in (GOOD, LIST, GOOD)).replace('{\n\t\t\t"a-m', '{"a-m'),
    ],
    ids=["documents", "list", "nested lists", "array", "typed list", "json"],
)
def test_inside_a_list_the_line_is_the_items_own(text):
    line = text[: text.index("a-marker")].count("\n") + 1
    with pytest.raises(UsageError, match=f"^in.yaml, line {line}: this looks like a SealedSecret"):
        read(text)


@pytest.mark.parametrize(
    "document",
    [
        {"apiVersion": "v1", "kind": "Secret", "data": {"encryptedData": "x"}},
        {"apiVersion": "example.dev/v1", "kind": "KMSSecret", "spec": {"encryptedData": {}}},
        {"apiVersion": "example.dev/v1", "kind": "SharedSecret"},
        {"apiVersion": "example.dev/v1", "kind": "Menu", "items": [{"name": "soup"}]},
        {"patches": [{"target": {"kind": "SealedSecret"}, "path": "patch.yaml"}]},
        [{"op": "add", "path": "/spec/encryptedData/a", "value": "x"}],
    ],
)
def test_other_documents_are_still_skipped(document):
    assert "SealedSecret.bitnami.com" not in read(yaml.safe_dump(document))
