"""Puts a server's failures into words: the cause, and what to do next. Pure."""

import re
from http.client import responses

from onyx_external._json import at, parsed, text
from onyx_external._settings import CONTEXT_SIZE, MODEL, URL

_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum context length"
    r"|(exceed|overflow|longer than|greater than).{0,40}(context|maximum model length)"
    r"|context (size|length|window).{0,30}(exceed|overflow)",
    re.IGNORECASE,
)


class Fault(Exception):
    """`what` completes "The server at ADDRESS ...". `said` is the server's own account, raw."""

    def __init__(self, what: str, said: str = "", advice: str = "") -> None:
        super().__init__(what)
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
        return Fault(f"denied access ({code})", said, key_advice)
    if status == 404:
        advice = f"Check {URL.key} and {MODEL.key}."
        return Fault(f"has no such model or endpoint ({code})", said, advice)
    if status == 429:
        return Fault(f"is busy, or its rate limit is reached ({code})", said, "Try again later.")
    if _OVERFLOW.search(body):
        return _overflow(said)
    if status >= 500:
        return Fault(f"failed ({code})", said, "Its log should say why.")
    return Fault(f"rejected the request ({code})", said)


def in_stream(data: str) -> Fault:
    if _OVERFLOW.search(data):
        return _overflow(_account(data))
    return Fault("reported an error during its reply", _account(data), "Its log may say more.")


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
    )


def _account(body: str) -> str:
    found = parsed(body)
    places = at(found, "error", "message"), *(at(found, n) for n in ("error", "message", "detail"))
    return next(filter(None, map(text, places)), body)
