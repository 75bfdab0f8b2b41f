"""How a bridge's status names an alias without showing it."""

import hashlib


def alias_digest(alias: str) -> str:
    """Only someone who knows the alias, as for an enrolled device, can look it up."""
    return hashlib.sha256(f"alias {alias}".encode(errors="replace")).hexdigest()[:16]
