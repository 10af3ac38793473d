"""Who may call."""

import base64
import hmac
import re
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import Request

_LOOPBACK = re.compile(r"(localhost|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?", re.IGNORECASE)


def admit(request: Request, key: str | None) -> None:
    if key:
        _check_key(request, key)
    else:
        _refuse_web_pages(request)


def admit_a_browser(request: Request, key: str | None) -> None:
    """It asks for the key as a password. It then sends that unasked, so this is for the page alone."""
    if not key:
        return _refuse_web_pages(request)
    with suppress(HTTPException):
        return _check_key(request, key)
    with suppress(ValueError):
        pair = base64.b64decode(request.headers.get("authorization", "").partition(" ")[2])
        if hmac.compare_digest(pair.partition(b":")[2], key.encode()):
            return None
    challenge = {"WWW-Authenticate": 'Basic realm="glb_fast", charset="UTF-8"'}
    raise HTTPException(401, "give the key as the password, with any user name", challenge)


def _check_key(request: Request, key: str) -> None:
    given = request.headers.get("ocp-apim-subscription-key", "").encode("latin-1")
    if not hmac.compare_digest(given, key.encode()):
        raise HTTPException(401, "the header Ocp-Apim-Subscription-Key is missing or wrong")


def _refuse_web_pages(request: Request) -> None:
    """A browser reaches loopback for any page, but names the page in Origin, or its domain in Host."""
    host = request.headers.get("host", "")
    origin = request.headers.get("origin")
    is_loopback = _LOOPBACK.fullmatch(host)
    if origin is not None and not (is_loopback and origin == f"http://{host}"):
        raise HTTPException(403, "a web page may not call a server that has no key: set one in GLB_FAST_KEY")
    is_own = is_loopback or host in (request.scope.get("server") or ())
    # A page's POST always has an Origin, so one without may use a bare name, as a proxy's upstream has.
    if not is_own and ("." in host or request.method != "POST"):
        raise HTTPException(
            403, f"the Host {host!r:.100} is not this machine: to be called by that name, set GLB_FAST_KEY"
        )
