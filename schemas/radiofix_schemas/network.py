"""Why a server could not be reached, in a person's words instead of OpenSSL's or the system's."""

import errno
import socket
import ssl

UNKNOWN_AUTHORITY = "it is signed by no authority that is known here"
_NOT_TLS = "it does not speak TLS on that port, so check the port, or use the URL without TLS"
_BY_TYPE: tuple[tuple[type[Exception] | tuple[type[Exception], ...], str], ...] = (
    ((socket.gaierror, UnicodeError), "no host of that name is known"),
    (ConnectionRefusedError, "nothing listens on that port"),
    (TimeoutError, "it does not answer, so it may be off or behind a firewall"),
)
_BY_ERRNO = dict.fromkeys((errno.ENETUNREACH, errno.EHOSTUNREACH), "no network leads to that host")
# By OpenSSL's X509_V_ERR numbers.
_BY_VERIFY_CODE = {
    9: "it is not valid yet, so check this machine's clock",
    10: "it has expired, or this machine's clock is wrong",
    **dict.fromkeys((62, 64), "it is for another host name, so use one that it lists"),
}


def why_unreachable(error: BaseException, *, tls: bool) -> str:
    """The cause of an error from connecting. With `tls`, it may be one of the handshake."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {why_untrusted(error)}"
    if isinstance(error, ssl.SSLError) and "ALERT" in (getattr(error, "reason", None) or ""):
        return "it turned TLS down, so it may want a client's certificate or another TLS version"
    hung_up = isinstance(error, ssl.SSLError | ConnectionResetError | BrokenPipeError)
    if tls and (hung_up or (isinstance(error, TimeoutError) and "handshake" in str(error))):
        return _NOT_TLS
    known = next((text for kinds, text in _BY_TYPE if isinstance(error, kinds)), None)
    known = known or _BY_ERRNO.get(getattr(error, "errno", None) or 0)
    return known or ("it hung up" if hung_up else getattr(error, "strerror", None) or str(error))


def why_untrusted(error: ssl.SSLCertVerificationError) -> str:
    """What is wrong with a server's certificate."""
    return _BY_VERIFY_CODE.get(error.verify_code, UNKNOWN_AUTHORITY)
