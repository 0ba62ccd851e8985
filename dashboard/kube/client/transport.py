"""Makes connection pools with a kubeconfig's TLS and proxy settings, and describes their network errors."""

import socket
import ssl
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes, urlsplit

import urllib3
from urllib3 import exceptions
from urllib3.connection import HTTPConnection
from urllib3.contrib.socks import SOCKSProxyManager

from dashboard.kube.client.errors import KubeError

_SOCKET_OPTIONS = [
    *HTTPConnection.default_socket_options,
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, option), value)
        for option, value in (("TCP_KEEPIDLE", 15), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 2))
        if hasattr(socket, option)
    ),
]


def pool_manager(
    *, proxy: str, authority: bytes, certificate: bytes = b"", server_name: str = "", verify: bool = True
) -> urllib3.PoolManager:
    """`certificate` is a client's certificate and its key, in PEM. Without an `authority`, the system's are trusted."""
    options: dict[str, Any] = {
        "ssl_context": _ssl_context(authority, certificate, verify),
        "cert_reqs": ssl.CERT_REQUIRED if verify else ssl.CERT_NONE,
        "server_hostname": server_name or None,
        "socket_options": _SOCKET_OPTIONS,
        "retries": False,
        "maxsize": 32,
    }
    if not verify:  # the kubeconfig asks for this, and kubectl does not warn of it on each request either
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    try:
        return _proxy_manager(proxy, authority, verify, options) if proxy else urllib3.PoolManager(**options)
    except ValueError:
        raise KubeError("the proxy's address is not an http://, https:// or socks5:// URL") from None


def _proxy_manager(proxy: str, authority: bytes, verify: bool, options: dict[str, Any]) -> urllib3.PoolManager:
    address = urlsplit(proxy)
    host, username, password = address.netloc.rpartition("@")[2], address.username or "", address.password or ""
    if not address.hostname:
        raise ValueError
    if address.scheme in ("socks5", "socks5h"):
        # With "socks5h" the proxy resolves the server's name, as it always does for kubectl.
        return SOCKSProxyManager(f"socks5h://{host}", unquote(username) or None, unquote(password) or None, **options)
    if username:
        # Latin-1 turns each byte into one character, which make_headers turns back into that byte.
        login = unquote_to_bytes(f"{username}:{password}").decode("latin-1")
        options["proxy_headers"] = urllib3.make_headers(proxy_basic_auth=login)
    if address.scheme == "https":
        options["proxy_ssl_context"] = _ssl_context(authority, b"", verify)
        options["proxy_ssl_context"].load_default_certs()
    return urllib3.ProxyManager(f"{address.scheme}://{host}", **options)


def _ssl_context(authority: bytes, certificate: bytes, verify: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Go trusts an intermediate authority, and one without key identifiers, as older EKS and GKE clusters have.
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        if authority:
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        else:
            context.load_default_certs()
        if certificate:
            with tempfile.TemporaryDirectory() as folder:  # Python loads a client's key only from a file
                file = Path(folder, "client.pem")
                file.write_bytes(certificate)
                context.load_cert_chain(file, password=b"")
    except (OSError, ValueError):
        raise KubeError("a certificate, key or token that the kubeconfig names is missing or damaged") from None
    return context


def network_fault(error: BaseException, host: str) -> KubeError:
    causes = _causes(error)
    if any(isinstance(cause, exceptions.ProxyError) for cause in causes):
        return KubeError(f"the proxy in front of {host} did not pass the connection on")
    for kinds, reason in (
        (socket.gaierror, f"the name of {host} does not resolve"),
        (ConnectionRefusedError, f"{host} refused the connection"),
        (ssl.SSLCertVerificationError, f"the certificate of {host} is not one that the credentials trust"),
        (exceptions.NewConnectionError, f"there is no route to {host}"),
        ((TimeoutError, exceptions.TimeoutError), f"{host} did not answer in time"),
        ((ssl.SSLEOFError, exceptions.IncompleteRead), f"{host} broke off its answer"),
        (ssl.SSLError, f"TLS with {host} failed; a client certificate may have expired"),
    ):
        if any(isinstance(cause, kinds) for cause in causes):
            return KubeError(reason)
    return KubeError(f"the connection to {host} was broken off")


def _causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for each in found:
        inner = (each.__cause__, each.__context__, *each.args)
        found.extend(cause for cause in inner if isinstance(cause, BaseException) and cause not in found)
    return found
