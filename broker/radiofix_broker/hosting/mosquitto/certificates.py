"""A certificate authority of the site's own, and the broker's certificate."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from radiofix_broker.hosting.mosquitto.folder import locked, write_private
from radiofix_schemas.errors import RadiofixError

# Valid from long ago, as a board with no clock battery boots in the past, to RFC 5280's "never".
_VALID = datetime(1970, 1, 2, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "radiofix site authority")])
_SERVER = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "radiofix broker")])
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


def authority(folder: Path) -> Path:
    """The certificate that clients must trust. It is made once, and then kept."""
    with locked(folder):
        if not (folder / "ca.crt").exists():
            key = ec.generate_private_key(ec.SECP256R1())
            draft = _draft(_AUTHORITY, key, is_authority=True)
            draft = draft.add_extension(_SIGNS_CERTIFICATES, critical=True)
            _save(folder / "ca", key, draft.sign(key, hashes.SHA256()))
    return folder / "ca.crt"


def certify_server(folder: Path, hosts: Iterable[str]) -> None:
    """Write server.crt and server.key, good for these host names and addresses."""
    authority(folder)
    signer = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), None)
    if not isinstance(signer, ec.EllipticCurvePrivateKey):
        raise RadiofixError(f"{folder / 'ca.key'} is not the key that radiofix made")
    key = ec.generate_private_key(ec.SECP256R1())
    draft = _draft(_SERVER, key, is_authority=False)
    for extension in (
        x509.SubjectAlternativeName([_alternative_name(host) for host in hosts]),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ):
        draft = draft.add_extension(extension, critical=False)
    _save(folder / "server", key, draft.sign(signer, hashes.SHA256()))


def _draft(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder(
            _AUTHORITY, subject, key.public_key(), x509.random_serial_number(), *_VALID
        )
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _save(stem: Path, key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> None:
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_private(stem.with_suffix(".key"), secret)
    write_private(stem.with_suffix(".crt"), certificate.public_bytes(pem))
