"""Who may do what. With keys, whoever has one; without, this machine alone."""

import hashlib
import hmac
import re
from functools import lru_cache
from ipaddress import ip_address

from starlette.types import Scope

from app.api.problems import UnauthorizedError
from app.errors import ForbiddenError
from app.settings import Settings

Fields = dict[bytes, bytes]  # a request's headers, by lower-case name

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
_PROBES = frozenset({"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"})
_PUBLIC = re.compile(r"/|/docs|/openapi\.json|/favicon\.ico|/static/.*")
_FOR_PREDICTING = re.compile(r"POST /predict|GET /models/[^/]+|GET /v2(/.*)?|POST /v2/.+/infer")
_READS = ("GET", "HEAD", "OPTIONS")


class Access:
    """The rules that the settings give: keys, hosts and origins."""

    def __init__(self, settings: Settings) -> None:
        self._full = [_digest(key.encode()) for key in settings.api_keys]
        self._predict = [_digest(key.encode()) for key in settings.predict_keys]
        self._keyed = bool(self._full or self._predict)
        self._open = settings.open
        self._origins = {origin.encode() for origin in settings.cors_origins}
        self._hosts = {*_LOCAL_HOSTS, *settings.allowed_hosts}
        # A page that rebinds its name to our address has no key, so keys make this check optional.
        self._any_host = "*" in self._hosts or (self._keyed and not settings.allowed_hosts)

    def admit(self, scope: Scope, path: str, fields: Fields) -> bool:
        """Refuses a request, or says whether it has all rights rather than only to predict."""
        if path in _PROBES:  # an orchestrator sends these from anywhere, to any name
            return False
        if not (self._keyed or self._open):
            _check_peer(scope)
        if not self._any_host and _host_name(fields.get(b"host", b"")) not in self._hosts:
            detail = "This Host is not served. Add its name to RIDGELINE_ALLOWED_HOSTS."
            raise ForbiddenError("host_not_allowed", detail)
        if self._keyed:
            return self._check_key(scope["method"], path, fields)
        if b"origin" in fields and scope["method"] not in _READS:
            self._check_origin(fields)
        return True

    def _check_key(self, method: str, path: str, fields: Fields) -> bool:
        if method in _READS and _PUBLIC.fullmatch(path):
            return False
        scheme, _, key = fields.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError("missing_key", "Send a key, as Authorization: Bearer KEY.")
        digest = _digest(key.strip())
        if _among(digest, self._full):
            return True
        if not _among(digest, self._predict):
            raise UnauthorizedError("invalid_key", "This key is not known. Ask the operator.")
        if not _FOR_PREDICTING.fullmatch(f"{method} {path}"):
            detail = "This key may only predict and read features. Use one of RIDGELINE_API_KEYS."
            raise ForbiddenError("predict_only", detail)
        return False

    def _check_origin(self, fields: Fields) -> None:
        origin = fields[b"origin"].lower()
        ours = origin.partition(b"://")[2] == fields.get(b"host", b"?").lower()
        if not (ours or origin in self._origins or b"*" in self._origins):
            detail = "Pages of this Origin may not write here. Add it to RIDGELINE_CORS_ORIGINS."
            raise ForbiddenError("origin_not_allowed", detail)


def _digest(key: bytes) -> bytes:
    """Digests are equally long, so comparing them tells nothing of a key's length."""
    return hashlib.sha256(key).digest()


def _among(digest: bytes, known: list[bytes]) -> bool:
    """Compares with every key, so that the time tells nothing of which one matched."""
    matches = [hmac.compare_digest(digest, other) for other in known]
    return any(matches)


def _check_peer(scope: Scope) -> None:
    peer = scope.get("client")  # a Unix socket has none
    if peer and not _is_loopback(peer[0]):
        detail = (
            "Without keys, only this machine is served. Set RIDGELINE_API_KEYS, "
            "or RIDGELINE_OPEN=true if something else guards the port."
        )
        raise ForbiddenError("peer_not_allowed", detail)


@lru_cache(64)
def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


@lru_cache(16)
def _host_name(host: bytes) -> str:
    return re.sub(r":[0-9]*\Z", "", host.decode("latin-1").lower()).strip("[]")
