"""Sealing keys, as the controller stores them."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.kubernetes.manifests import PREFIX, secret

KEY_LABEL = f"{PREFIX}sealed-secrets-key"
ACTIVE_KEYS = f"{KEY_LABEL}=active"
TEN_YEARS = timedelta(days=3650)


def private_pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )


def new_key_secret(namespace, prefix="sealed-secrets-key", bits=4096, valid_for=TEN_YEARS):
    key = rsa.generate_private_key(public_exponent=65537, key_size=bits)
    name = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "Sealboard tests")])
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now, now + valid_for)
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    values = {"tls.crt": certificate.decode(), "tls.key": private_pem(key).decode()}
    stored = secret(namespace, None, values, labels={KEY_LABEL: "active"}, type="kubernetes.io/tls")
    stored["metadata"]["generateName"] = prefix
    return stored
