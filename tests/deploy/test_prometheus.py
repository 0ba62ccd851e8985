"""The shipped rules in a real Prometheus, which scrapes a real server."""

import re

import urllib3
import yaml

from tests.support.paths import RECORDINGS, ROOT
from tests.support.raw import recorded, write_list
from tests.support.sealboard.served import Served
from tests.support.servers.processes import Server, free_port
from tests.support.servers.programs import program
from tests.support.waiting import eventually


def prometheus(folder, served, address):
    """Only the rules' waiting times are changed."""
    rules = (ROOT / "deploy/prometheus-rules.yaml").read_text()
    (folder / "rules.yaml").write_text(re.sub(r"for: \d+m", "for: 1s", rules))
    job = {
        "job_name": "sealboard",
        "honor_labels": True,
        "authorization": {"credentials": served.token},
        "static_configs": [{"targets": [served.url.removeprefix("http://")]}],
    }
    intervals = {"scrape_interval": "2s", "evaluation_interval": "1s"}
    settings = {"global": intervals, "rule_files": ["rules.yaml"], "scrape_configs": [job]}
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(settings))
    flags = {
        "config.file": folder / "prometheus.yaml",
        "storage.tsdb.path": folder / "data",
        "web.listen-address": address,
    }
    return Server(
        [program("prometheus"), *(f"--{name}={value}" for name, value in flags.items())],
        folder / "log",
        ready=lambda: urllib3.request("GET", f"http://{address}/-/ready", retries=False, timeout=10).status == 200,
    )


def test_the_rules_fire_for_errors_of_objects_and_of_clusters_and_not_for_less(tmp_path):
    down = recorded("healthy")
    down[1]["status"]["readyReplicas"] = 0
    dumps = [RECORDINGS / f"{name}.json" for name in ("healthy", "pod-has-old-value", "consumer-wants-other-key")]
    dumps.append(write_list(tmp_path / "down.json", down))
    address = f"127.0.0.1:{free_port()}"

    def fire_as_expected():
        alerts = urllib3.request("GET", f"http://{address}/api/v1/alerts", timeout=10).json()["data"]["alerts"]
        assert {(each["state"], *map(each["labels"].get, ("alertname", "cluster", "finding"))) for each in alerts} == {
            ("firing", "SealedSecretError", "consumer-wants-other-key", "consumer-key-missing"),
            ("firing", "SealboardClusterFinding", "down", "controller-down"),
        }
        return True

    with Served(dumps=list(map(str, dumps))) as served, prometheus(tmp_path, served, address):
        eventually(fire_as_expected, timeout=90, interval=0.5)
