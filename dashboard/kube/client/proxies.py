"""Which proxy a request goes through, by the rules of Go's HTTP client, which kubectl uses."""

import os
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, urlsplit


def proxy_for(url: str, proxy_url: str = "") -> str:
    """`proxy_url` is the kubeconfig's, to which NO_PROXY does not apply. An empty result means no proxy."""
    if proxy_url:
        return proxy_url
    address = urlsplit(url)
    proxy = _variable(f"{address.scheme}_proxy")
    if not proxy or is_loopback(url):
        return ""
    if any(_matches(entry.strip(), address) for entry in _variable("no_proxy").lower().split(",")):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _matches(entry: str, address: SplitResult) -> bool:
    host, port = address.hostname or "", address.port or (443 if address.scheme == "https" else 80)
    if entry == "*":
        return True
    name = entry.removesuffix(f":{port}")
    with suppress(ValueError):
        target = ip_address(host)
        return any(_holds(each, target) for each in (entry, name.strip("[]")))
    # "example.com" covers itself and its subdomains. ".example.com" and "*.example.com" cover only the subdomains.
    if name.startswith(("*.", ".")):
        return host.endswith(name.removeprefix("*"))
    return bool(name) and f".{host}".endswith(f".{name}")


def _holds(network: str, target: IPv4Address | IPv6Address) -> bool:
    try:
        return target in ip_network(network, strict=False)
    except ValueError:
        return False
