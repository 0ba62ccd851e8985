"""etcd, kube-apiserver and kube-controller-manager on loopback. There are no nodes."""

import secrets

from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.kubernetes.api import Api, write_kubeconfig
from tests.support.kubernetes.keys import private_pem
from tests.support.kubernetes.network import PodNetwork
from tests.support.servers.processes import Server, accepts_connections, free_port
from tests.support.servers.programs import program

CONTROLLERS = (
    "clusterrole-aggregation-controller,"
    "garbagecollector,namespace,serviceaccount,serviceaccount-token,resourcequota,"
    "deployment,replicaset,statefulset,daemonset,job,cronjob"
)
# Go's default spends much of the start-up collecting garbage. The limit is for the benchmark's largest fleet.
GO_TUNING = {"GOGC": "300", "GOMEMLIMIT": "10GiB"}


class ControlPlane:
    def __init__(self, name, folder):
        self.kubeconfig = folder / "kubeconfig"
        self._name, self._folder, self._token = name, folder, secrets.token_hex(16)
        self._port, etcd_port = free_port(), free_port()
        etcd_url, peer_url = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{free_port()}"
        signing_key, tokens = folder / "service-accounts.key", folder / "tokens.csv"
        signing_key.write_bytes(private_pem(ec.generate_private_key(ec.SECP256R1())))
        tokens.write_text(f"{self._token},admin,admin,system:masters\n")

        self.etcd_url, self.pod_network = etcd_url, PodNetwork(folder)
        self.etcd = self._server(
            "etcd",
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={etcd_url}",
            f"--advertise-client-urls={etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
            ready=lambda: accepts_connections(etcd_port),
        )
        self.apiserver = self._server(
            "kube-apiserver",
            f"--etcd-servers={etcd_url}",
            f"--cert-dir={folder}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--authorization-mode=RBAC",
            f"--token-auth-file={tokens}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            "--enable-priority-and-fairness=false",
            "--profiling=false",
            f"--egress-selector-config-file={self.pod_network.settings_file}",
            ready=self._api_is_ready,
        )
        self.manager = self._server(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={CONTROLLERS}",
            f"--service-account-private-key-file={signing_key}",
            f"--root-ca-file={folder / 'apiserver.crt'}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
        )

    def _server(self, name, *flags, **options):
        return Server([program(name), *flags], self._folder / f"{name}.log", env=GO_TUNING, **options)

    def _api_is_ready(self):
        # The API server makes its own certificate while it starts, and has done so by the time it answers.
        accepts_connections(self._port)
        if not self.kubeconfig.exists():
            authority = (self._folder / "apiserver.crt").read_bytes()
            assert authority.count(b"END CERTIFICATE") == 2
            write_kubeconfig(self.kubeconfig, self._name, f"https://127.0.0.1:{self._port}", authority, self._token)
        return Api(self.kubeconfig).send("GET", "/readyz").status == 200

    def stop(self):
        for server in (self.manager, self.apiserver, self.etcd):
            server.stop()
        self.pod_network.stop()
