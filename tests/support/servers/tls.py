"""TLS for servers on loopback."""

import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.kubernetes.keys import private_pem
from tests.support.servers.processes import scratch_folder


def certificate_for_localhost():
    """The path of a file with a self-signed certificate and its key. It is its own CA."""
    key, now, file = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), scratch_folder("tls") / "both.pem"
    name = x509.Name.from_rfc4514_string(f"CN=localhost,O={file.parent.name}")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(hours=1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    file.write_bytes(private_pem(key) + builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    return str(file)


def serve_tls(server, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server.socket = context.wrap_socket(server.socket, server_side=True)
