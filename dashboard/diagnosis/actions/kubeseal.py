"""Builds kubeseal commands, with fallbacks for clusters whose service proxy cannot reach the controller."""

import re
import shlex

from dashboard.diagnosis.actions.kubectl import context_option, kubectl
from dashboard.diagnosis.cluster.controllers import ControllerSummary, Proxy
from dashboard.diagnosis.cluster.coverage import ClusterInfo

_FORWARDED_PORT = 18080


class Kubeseal:
    """`controller` is None when it is unknown, or the reader may not be told where it runs."""

    def __init__(self, info: ClusterInfo, controller: ControllerSummary | None, proxy: Proxy) -> None:
        self._info = info
        self._controller = controller
        self._proxy = proxy
        self.needs_certificate = proxy != "usable"
        self.certificate_file = f"./sealing-cert-{re.sub(r'[^A-Za-z0-9_.-]', '_', info.name)}.pem"

    def seal(self, *options: str) -> str:
        if self.needs_certificate:
            return shlex.join(["kubeseal", "--cert", self.certificate_file, *options])
        return self._through_proxy(*options)

    def fetch_certificate(self) -> list[str]:
        """A command that tries each way to save the certificate, unless the file exists. Empty if no way is known."""
        controller, ways = self._controller, []
        if self._proxy == "bypassed":
            ways.append(self._through_proxy("--fetch-cert"))
        if controller and controller.newest_key:
            key, template = f"secret/{controller.newest_key}", 'go-template={{index .data "tls.crt" | base64decode}}'
            ways.append(kubectl(self._info, controller.namespace, "get", key, "-o", template))
        file = self.certificate_file
        return [_first_that_works(f"test -s {file}", *(f"{way} > {file}" for way in ways))] if ways else []

    def other_way_to_the_certificate(self) -> str:
        if self._controller is None:
            return "Whoever runs the controller can give it to you."
        url = f"http://localhost:{_FORWARDED_PORT}/v1/cert.pem"
        return f"You can save it from {url} while this runs: {self._port_forward()}"

    def validate(self, print_manifest: str) -> str:
        through_proxy = f"{print_manifest} | {self._through_proxy('--validate')}"
        if self._proxy == "usable":
            return through_proxy
        url = f'"${{CONTROLLER_URL:-http://localhost:{_FORWARDED_PORT}}}/v1/verify"'
        forward = f", or run this in another terminal: {self._port_forward()}" if self._controller else "."
        advice = (
            "The controller did not confirm that it can unseal this. "
            f"If it could not be reached, set CONTROLLER_URL to its address{forward}"
        )
        return _first_that_works(
            *([through_proxy] if self._proxy == "bypassed" else []),
            f"{print_manifest} | curl --fail --silent --show-error --max-time 30 --data-binary @- {url}",
            f"{{ echo {shlex.quote(advice)} >&2; false; }}",
        )

    def _port_forward(self) -> str:
        controller = self._controller
        if controller is None:
            return ""
        service = f"service/{controller.service or controller.name}"
        return kubectl(self._info, controller.namespace, "port-forward", service, f"{_FORWARDED_PORT}:8080")

    def _through_proxy(self, *options: str) -> str:
        names = []
        if controller := self._controller:
            service = controller.service or controller.name
            names = ["--controller-namespace", controller.namespace, "--controller-name", service]
        return shlex.join(["kubeseal", *context_option(self._info), *names, *options])


def _first_that_works(*commands: str) -> str:
    return "{ " + " ||\n  ".join(commands) + "; }"
