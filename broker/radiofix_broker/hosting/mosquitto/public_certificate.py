"""A certificate that the site has from a public authority, which phones' apps insist on."""

import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from radiofix_broker.hosting.mosquitto.folder import write_private
from radiofix_schemas.errors import RadiofixError

CERTIFICATE, KEY = "public.crt", "public.key"  # in the broker's folder, while it serves them


@dataclass(frozen=True)
class PublicCertificate:
    """PEM files: the certificate with its chain, and its key."""

    cert_file: Path
    key_file: Path

    def hosts(self, wanted: Sequence[str]) -> list[str]:
        """The names to serve under: those that are `wanted`, or else all that it has."""
        from cryptography import x509

        chain, _ = self.cert_file.read_bytes(), self.key_file.read_bytes()  # names a missing file
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.cert_file, self.key_file, password="")
            leaf = x509.load_pem_x509_certificate(chain)
            listed = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except (OSError, ValueError, x509.ExtensionNotFound) as error:
            raise RadiofixError(
                f"{self.cert_file} and {self.key_file} are not a PEM certificate that names its"
                " hosts, and its key with no passphrase"
            ) from error
        if leaf.not_valid_after_utc < datetime.now(UTC):
            raise RadiofixError(f"{self.cert_file} expired on {leaf.not_valid_after_utc:%F}")
        names = [name.lower() for name in listed.get_values_for_type(x509.DNSName)]
        names += map(str, listed.get_values_for_type(x509.IPAddress))
        for host in map(str.lower, wanted):
            if host not in names and f"*.{host.partition('.')[2]}" not in names:
                raise RadiofixError(f"{self.cert_file} is for {', '.join(names)}, not for {host}")
        if hosts := list(wanted) or [name for name in names if "*" not in name]:
            return hosts
        raise RadiofixError(f"{self.cert_file} is for {', '.join(names)}: give a --hostname")


def install(folder: Path, certificate: PublicCertificate | None) -> None:
    """Copy it into the broker's folder, or remove any that is there."""
    if certificate:
        write_private(folder / CERTIFICATE, certificate.cert_file.read_bytes())
        write_private(folder / KEY, certificate.key_file.read_bytes())
    else:
        for name in (CERTIFICATE, KEY):
            (folder / name).unlink(missing_ok=True)


def is_public(folder: Path) -> bool:
    """Whether the folder's broker last served one, so that clients need no CA file."""
    return (folder / CERTIFICATE).exists()
