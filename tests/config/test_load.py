import os
from pathlib import Path

import pytest

from dashboard.config import load
from dashboard.errors import UsageError

SETTINGS = 'bind = "127.0.0.1:1"\nstatus_only = true\n[intervals]\nsweep = 7\n[clusters.prod]\nnamespaces = ["a"]\n'


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "sealboard.toml"
    path.write_text(SETTINGS)
    return path


def test_flags_win_over_variables_which_win_over_the_file(file, monkeypatch):
    assert load({}, file).bind == "127.0.0.1:1"
    monkeypatch.setenv("SEALBOARD_BIND", "127.0.0.1:2")
    assert load({"bind": None}, file).bind == "127.0.0.1:2"
    assert load({"bind": "127.0.0.1:3"}, file).bind == "127.0.0.1:3"


def test_a_variable_changes_one_key_of_a_table_and_keeps_the_others(file, monkeypatch):
    monkeypatch.setenv("SEALBOARD_CONFIG", str(file))
    monkeypatch.setenv("SEALBOARD_INTERVALS__RETRY", "9")
    monkeypatch.setenv("SEALBOARD_CONTEXTS", "dev, prod")
    config = load()
    assert (config.intervals.sweep, config.intervals.retry, config.contexts) == (7, 9, ("dev", "prod"))


def test_a_flag_wins_over_a_clusters_own_table(file):
    assert load({}, file).clusters["prod"].namespaces == ("a",)
    assert load({"namespaces": ["b"]}, file).clusters["prod"].namespaces is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(file, tmp_path, encoding):
    saved = tmp_path / "windows.toml"
    saved.write_bytes(SETTINGS.replace("\n", "\r\n").encode(encoding))
    assert load({}, saved) == load({}, file)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("status_onyl = true", "did you mean status_only"),
        ("[clusters.prod]\ncontxt = 'x'", "clusters.prod.contxt is not a setting"),
        ("bind = ", "not valid TOML"),
        ("secrets_field_selector = 'type'", "'type' is not FIELD=VALUE"),
        ("[clusters.a]\nsecrets_field_selector = 'data=x'", "cannot be selected by 'data'"),
        ("allow_actions = ['delete']", "'delete' is not an action"),
        ("namespaces = ['../x']", "not a namespace's name"),
        ("[intervals]\nheartbeat = 60", "must be shorter"),
        ("[intervals]\nwatch = 60", "must be shorter"),
        ("[intervals]\nsweep = 0", "intervals.sweep"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * (1 << 20) + "\n", "at most 1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_setting_is_named_with_its_cause(file, text, reason):
    file.write_text(text)
    with pytest.raises(UsageError, match=reason):
        load({}, file)


def test_a_missing_file_is_an_error_and_a_pipe_is_read(file, tmp_path):
    with pytest.raises(UsageError, match="No such file"):
        load({}, tmp_path / "missing.toml")
    reading, writing = os.pipe()  # as in --config <(sops -d sealboard.toml)
    with os.fdopen(writing, "w") as pipe:
        pipe.write(SETTINGS)
    with os.fdopen(reading):
        assert load({}, Path(f"/dev/fd/{reading}")) == load({}, file)


def test_an_error_never_repeats_a_secret_setting(monkeypatch):
    monkeypatch.setenv("SEALBOARD_SECRET_KEY", "CANARY")
    with pytest.raises(UsageError, match="secret_key") as refusal:
        load()
    assert "CANARY" not in str(refusal.value)


@pytest.mark.parametrize(
    ("variable", "meant"),
    [("STATUSONLY", "STATUS_ONLY"), ("NAMESPACE", "NAMESPACES"), ("INTERVAL__RETRY", "INTERVALS")],
)
def test_a_misspelt_variable_does_not_pass_for_a_limit_that_is_in_force(monkeypatch, variable, meant):
    monkeypatch.setenv(f"SEALBOARD_{variable}", "1")
    with pytest.raises(UsageError, match=f"SEALBOARD_{variable} is not a setting .did you mean SEALBOARD_{meant}"):
        load()


def test_variables_of_kubernetes_and_of_scripts_are_left_alone(monkeypatch):
    expected = load()
    for name in ("PORT", "SERVICE_HOST", "PORT_80_TCP", "URL", "TOKEN", "DATABASE_URL_FILE", "TEST_DATABASE_URL"):
        monkeypatch.setenv(f"SEALBOARD_{name}", "x")
    assert load() == expected
