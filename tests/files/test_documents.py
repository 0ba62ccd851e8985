import io
import json

import pytest
import yaml

from dashboard.errors import UsageError
from dashboard.files import documents
from dashboard.files.documents import File, objects_in, read_files
from tests.support.raw import recorded

ITEMS = recorded("healthy")
LIST = {"apiVersion": "v1", "items": ITEMS, "kind": "List"}
KINDS = ["Namespace", "Deployment.apps", "Secret", "SealedSecret.bitnami.com", "Secret", "Event"]
FORMS = {
    "json": json.dumps(LIST, indent="\t"),
    "yaml": yaml.safe_dump(LIST),
    "flow yaml": yaml.safe_dump(LIST, default_flow_style=True),
    "documents": "# saved today\n---\n---\n" + yaml.safe_dump_all(ITEMS) + "---\n# nothing\n...\n",
    "array": json.dumps(ITEMS),
    "concatenated json": "".join(json.dumps(item, indent=2) for item in ITEMS),
    "json lines": "\n".join(map(json.dumps, ITEMS)),
    "json documents": "\n---\n".join(map(json.dumps, ITEMS)),
    "appended yaml": yaml.safe_dump(LIST | {"items": ITEMS[:2]}) + yaml.safe_dump(LIST | {"items": ITEMS[2:]}),
    "files with boms": "---\n\ufeff".join(map(yaml.safe_dump, ITEMS)),
    "json and yaml": json.dumps(ITEMS[0]) + "\n--- # the rest\n" + yaml.safe_dump_all(ITEMS[1:]),
    "nested lists": json.dumps(LIST | {"items": [LIST]}),
}


def read(content):
    return list(objects_in(File("in.yaml", content if isinstance(content, bytes) else content.encode())))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_every_form_gives_the_same_objects(form, encoding, newline):
    found = read(FORMS[form].replace("\n", newline).encode(encoding))
    assert [(each.kind, each.raw) for each in found] == list(zip(KINDS, ITEMS, strict=True))


def test_items_of_a_typed_list_take_its_kind():
    typed = {"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [{"metadata": {"name": "api"}}]}
    assert [found.kind for found in read(json.dumps(typed))] == ["Deployment.apps"]


def test_yaml_is_read_as_kubernetes_reads_it():
    (found,) = read("kind: A\nbase: &b {a: yes, 1: ~}\nspec: {<<: *b, a: 'yes', at: 2026-01-01T00:00:00Z, n: 7}")
    assert found.raw["base"] == {"a": True, "1": None}
    assert found.raw["spec"] == {"a": "yes", "1": None, "at": "2026-01-01T00:00:00Z", "n": 7}


def test_foreign_tags_and_merges_of_merges_are_read():
    (found,) = read("kind: A\na: &a {x: 1}\nb: &b {<<: *a, x: !vault =}\nc: {<<: [*b, *a], y: !Ref [12:30]}")
    assert (found.raw["b"], found.raw["c"]) == ({"x": "="}, {"x": "=", "y": ["12:30"]})


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ('{\n"a": "CANARY"\n"b": 1}', "line 3: not valid JSON"),
        ('{\n"a": "CANARY', "line 2: the JSON is cut short"),
        ("a: 1\nb: CANARY: x\n", "line 2: not valid YAML"),
        ('a: 1\nb: "CANARY\nc: 1\n', "line 2: not valid YAML"),
        ('{"a": 1}\n---\na: 1\n---\n\nb: CANARY: x\n', "line 6: not valid YAML"),
        ("a: !!int CANARY\n", "line 1: not valid YAML"),
        ("a: 1\nb: *CANARY\n", "line 2: an alias names no anchor"),
        ("a: &a [*a]\n", "line 1: an alias names no anchor"),
        ("a:\n  CANARY: 1\n  CANARY: 2\n", "line 3: a key comes twice"),
        ("a: 1\nb: {{ .Values.CANARY }}\n", "line 2: a key is not text"),
        ("a: 1\nb: CANARY\x01\n", "line 2: not valid YAML"),
        (b"a: 1\nb: CANARY\xe9\n", "line 2: not UTF-8"),
        ("apiVersion: v1\nitems:\n- kind: Secret\n  data: {a: CANARY}\n", "line 1: .* cut short"),
        ("[" * 101 + "1" + "]" * 101, "line 1: nested more than 100"),
        ('{"a":' + "[" * 100_000, "line 1: nested more than 100"),
        ("a: " + "[" * 200, "line 1: nested more than 100"),
        ("a: " + "[" * 100_000, "line 1: .*nest"),
        (BOMB, r"line \d+: YAML aliases expand"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_broken_input_gets_its_file_and_line_and_is_not_echoed(content, error):
    with pytest.raises(UsageError, match=f"^in.yaml, {error}") as raised:
        read(content)
    assert "CANARY" not in str(raised.value)


def test_a_folder_gives_its_manifests_and_nothing_else(tmp_path):
    for name in ("b.YML", "deep/a.json", "logs.txt", ".git/config.json", "._b.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("{}")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [file.path for file in read_files(str(tmp_path))] == [f"{tmp_path}/b.YML", f"{tmp_path}/deep/a.json"]


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"kind: A")))
    assert [found.place for file in read_files("-") for found in objects_in(file)] == ["standard input, line 1"]


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.json").open("wb") as stream:
        stream.truncate(documents.MAX_BYTES + 1)
    with pytest.raises(UsageError, match="larger than the limit of 512 MiB"):
        list(read_files(str(tmp_path)))


def test_a_missing_file_is_named():
    with pytest.raises(UsageError, match=r"^nowhere\.json: No such file"):
        list(read_files("nowhere.json"))
