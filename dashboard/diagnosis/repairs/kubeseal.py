"""Commands that ask the controller, also where the API server's service proxy does not reach it."""

import re
import shlex

from dashboard.diagnosis.controllers import ControllerSummary
from dashboard.diagnosis.coverage import ClusterInfo
from dashboard.diagnosis.repairs.kubectl import context_option, kubectl

_FORWARDED_PORT = 18080


class Kubeseal:
    """`controller` is None when it is unknown, or the reader may not be told where it runs."""

    def __init__(self, info: ClusterInfo, controller: ControllerSummary | None, proxy_blocked: bool) -> None:
        self._info = info
        self._controller = controller
        self.proxy_blocked = proxy_blocked
        self.certificate_file = f"./sealing-cert-{re.sub(r'[^A-Za-z0-9_.-]', '_', info.name)}.pem"

    def seal(self, *options: str) -> str:
        if self.proxy_blocked:
            return shlex.join(["kubeseal", "--cert", self.certificate_file, *options])
        return self._through_proxy(*options)

    def fetch_certificate(self) -> list[str]:
        """Nothing if kubeseal can fetch it, or if no key's Secret is known. A copy that is there already is used."""
        controller, file = self._controller, self.certificate_file
        if not self.proxy_blocked or not controller or not controller.newest_key:
            return []
        template = 'go-template={{index .data "tls.crt" | base64decode}}'
        read = kubectl(self._info, controller.namespace, "get", f"secret/{controller.newest_key}", "-o", template)
        return [f"{{ test -s {file} || {read} > {file}; }}"]

    def other_way_to_the_certificate(self) -> str:
        if self._controller is None:
            return "Ask whoever runs the controller for it."
        return f"It is also at http://localhost:{_FORWARDED_PORT}/v1/cert.pem while this runs: {self._port_forward()}"

    def validate(self) -> str:
        """Takes a SealedSecret in JSON on standard input."""
        if not self.proxy_blocked:
            return self._through_proxy("--validate")
        url = f'"${{CONTROLLER_URL:-http://localhost:{_FORWARDED_PORT}}}/v1/verify"'
        forward = f", or run this in another terminal: {self._port_forward()}" if self._controller else "."
        advice = (
            "The controller did not confirm that it can unseal this. The API server cannot reach it, "
            f"so set CONTROLLER_URL to its address{forward}"
        )
        ask = f"curl --fail --silent --show-error --max-time 30 --data-binary @- {url}"
        return f"{{ {ask} ||\n  {{ echo {shlex.quote(advice)} >&2; false; }}; }}"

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
