"""The compose file as `docker-compose config` reads it, and the image's recipe."""

import re
import stat
import tomllib
from pathlib import Path

import pytest

from dashboard.config import Config
from tests.support.paths import ROOT
from tests.support.sealboard.deployed import LONG_LIVED, Project


@pytest.fixture
def project(tmp_path):
    (tmp_path / "kubeconfig").write_text("contexts: []\n")
    return Project(tmp_path / "kubeconfig")


def test_no_password_has_a_default(project):
    lines = (project.folder / ".env").read_text().splitlines()
    assert len({line.partition("=")[2] for line in lines}) == 3
    for left_out in lines:
        (project.folder / ".env").write_text("\n".join(line for line in lines if line != left_out))
        done = project.config()
        assert done.returncode != 0
        assert left_out.partition("=")[0] in done.stderr


def test_setting_up_again_replaces_only_the_kubeconfig(project, tmp_path):
    passwords, settings = project.folder / ".env", project.folder / ".compose/sealboard.toml"
    Config.model_validate(tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", settings.read_text())))
    settings.write_text("status_only = true\n")
    before = passwords.read_text()
    (tmp_path / "other").write_text("other\n")
    assert project.init(tmp_path / "other").returncode == 0
    assert project.init(".compose/kubeconfig").returncode == 0
    assert "not a readable file" in project.init(tmp_path / "absent").stderr
    assert (passwords.read_text(), settings.read_text()) == (before, "status_only = true\n")
    assert (project.folder / ".compose/kubeconfig").read_text() == "other\n"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (passwords, settings.parent)] == [0o600, 0o700]


def test_services_start_in_order_and_only_workers_get_cluster_credentials(project):
    services = project.model(POLL_WORKERS="3")["services"]
    assert {name for name, service in services.items() if "secrets" in service} == {"polls", "actions"}
    assert [(name, port["host_ip"]) for name in services for port in services[name].get("ports", ())] == [
        ("web", "127.0.0.1")
    ]
    assert services["polls"]["scale"] == 3
    assert services["migrate"]["depends_on"]["postgres"]["condition"] == "service_healthy"
    password = services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    for name in LONG_LIVED:
        service = services[name]
        assert service["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        assert f"//sealboard:{password}@postgres:" in service["environment"]["SEALBOARD_DATABASE_URL"]
        assert (service["read_only"], service["cap_drop"]) == (True, ["ALL"])


def test_the_image_is_not_root_and_is_built_from_no_more_than_the_wheel_needs():
    assert re.findall(r"(?m)^USER (\d+)", (ROOT / "Dockerfile").read_text()) == ["10001"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {"pyproject.toml", "constraints.txt", project["project"]["readme"], *wheel["packages"]}
    patterns = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert patterns[0] == "*"
    assert {line[1:] for line in patterns if line[0] == "!"} == needed | {
        Path(source).parts[0] for source in wheel["force-include"]
    }
