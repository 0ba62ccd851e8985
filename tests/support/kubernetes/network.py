"""A way from the API server to a controller on loopback, so that the real service proxy works.

The proxy refuses loopback endpoints. So the controller's Pod gets another address, and the API server dials Pods
through a tunnel, as it does on managed clusters. Closing the tunnel is what a private cluster's firewall does.
"""

import json
import socketserver
import threading

from tests.support.kubernetes.gateways import HttpProxy

POD_ADDRESS = "10.244.0.2"


class _Tunnel(HttpProxy):
    disable_nagle_algorithm = False  # a Unix socket has no such option

    def do_CONNECT(self):  # noqa: N802
        if self.server.is_open and self.path.startswith(f"{POD_ADDRESS}:"):
            super().do_CONNECT()
        else:
            self.reply(503, {})


class PodNetwork(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, folder):
        super().__init__(str(folder / "pods.socket"), _Tunnel)
        self.is_open, self.seen = False, []
        connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": self.server_address}}}
        settings = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }
        self.settings_file = folder / "egress.json"
        self.settings_file.write_text(json.dumps(settings))
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def handle_error(self, *_):
        pass  # a stopped controller refuses the connection

    def stop(self):
        self.shutdown()
        self.server_close()
