"""Puts a server's failures into words: the cause, and what to do next. Pure."""

import re
from enum import Enum, auto
from http.client import responses

from onyx_external._json import at, parsed, text
from onyx_external._settings import CONTEXT_SIZE, MODEL, URL

_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum context length"
    r"|(exceed|overflow|longer than|greater than).{0,40}(context|maximum model length)"
    r"|context (size|length|window).{0,30}(exceed|overflow)|max_\w*tokens.{0,40}too large",
    re.IGNORECASE,
)


_BROKEN_CALL = re.compile(
    r"(error|failed to) pars\w+ (tool call|input at pos)|XML syntax error", re.IGNORECASE
)
_NO_TOOLS = re.compile(
    r"tool.choice|--jinja|(not support|unsupported)\W+(\w+\W+)?tool"
    r"|tool\w*\W+(\w+\W+){0,2}not (supported|enabled)",
    re.IGNORECASE,
)
_NO_IMAGES = re.compile(r"image|multi-?modal|\bvision\b", re.IGNORECASE)


class Cause(Enum):
    """Why a server failed, where Onyx can do something about it."""

    KEY = auto()
    OVERFLOW = auto()
    BROKEN_CALL = auto()
    TOOLS = auto()
    IMAGES = auto()
    REQUEST = auto()


class Fault(Exception):
    """`what` completes "The server at ADDRESS ...". `said` is the server's own account, raw."""

    def __init__(
        self, what: str, said: str = "", advice: str = "", cause: Cause | None = None
    ) -> None:
        super().__init__(what)
        self.cause = cause
        self.what = what
        self.said = said
        self.advice = advice

    def worded(self, root: str, secret: str) -> str:
        # Servers quote a key that they reject. It goes before the text is cut, so no half remains.
        said = self.said.replace(secret, "[key]") if secret else self.said
        said = " ".join(said.split())[:400].rstrip(".")
        return f"The server at {root} {self.what}{said and ': '}{said}. {self.advice}".rstrip()


def of_status(status: int, body: str, key_advice: str) -> Fault:
    said, code = _account(body), f"HTTP {status} {responses.get(status, '')}".rstrip()
    if status in (401, 403):
        return Fault(f"denied access ({code})", said, key_advice, Cause.KEY)
    if status == 404:
        advice = f"Check {URL.key} and {MODEL.key}."
        return Fault(f"has no such model or endpoint ({code})", said, advice)
    if status == 429:
        return Fault(f"is busy, or its rate limit is reached ({code})", said, "Try again later.")
    if _OVERFLOW.search(body):
        return _overflow(said)
    causes = {_BROKEN_CALL: Cause.BROKEN_CALL, _NO_TOOLS: Cause.TOOLS, _NO_IMAGES: Cause.IMAGES}
    cause = next((cause for words, cause in causes.items() if words.search(said[:400])), None)
    if status >= 500:
        return Fault(f"failed ({code})", said, "Its log should say why.", cause)
    return Fault(f"rejected the request ({code})", said, cause=cause or Cause.REQUEST)


def in_stream(data: str) -> Fault:
    if _OVERFLOW.search(data):
        return _overflow(_account(data))
    cause = Cause.BROKEN_CALL if _BROKEN_CALL.search(data) else None
    return Fault(
        "reported an error during its reply", _account(data), "Its log may say more.", cause
    )


def unreachable(error: Exception) -> Fault:
    if "CERTIFICATE_VERIFY_FAILED" in str(error) or "certificate" in str(error).lower():
        return Fault(
            "has a certificate that this machine does not trust",
            re.sub(r"\[SSL: \w+\] | \(_ssl\.c:\d+\)", "", str(error)),
            "If it is your own, set SSL_CERT_FILE to a PEM file of it, or of its authority.",
        )
    if "[SSL" in str(error):
        return Fault("could not be reached over TLS", str(error), "Try http:// instead.")
    return Fault("could not be reached", str(error), f"Start it, or check {URL.key}.")


def cut_short() -> Fault:
    return Fault(
        "closed the connection before the reply was complete",
        advice="It may have crashed or run out of memory: see its log.",
    )


def malformed(data: str) -> Fault:
    return Fault("sent malformed JSON in its reply", data, f"Check {URL.key}.")


def _overflow(said: str) -> Fault:
    return Fault(
        "found the prompt too long for its context window",
        said,
        f"Send less, or set {CONTEXT_SIZE.key} to a size that the server can hold.",
        Cause.OVERFLOW,
    )


def _account(body: str) -> str:
    found = parsed(body)
    places = at(found, "error", "message"), *(at(found, n) for n in ("error", "message", "detail"))
    return next(filter(None, map(text, places)), body)
