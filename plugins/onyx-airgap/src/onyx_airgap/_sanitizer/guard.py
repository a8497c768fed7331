"""Keeps secrets out of prompts, unless the user chooses to send them."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from weakref import WeakKeyDictionary

from onyx_airgap._sanitizer import settings
from onyx_airgap._sanitizer.custom import CustomPattern
from onyx_airgap._sanitizer.finding import marker, redacted
from onyx_airgap._sanitizer.heuristics import is_wordy
from onyx_airgap._sanitizer.scanner import Scanner
from onyx_airgap._sanitizer.survey import Part, Secret, survey
from onyx_kernel import Cancellation, Event, Host, Onyx, OnyxError, Prompt, Purpose, Turn, Verdict

REDACT, SEND, CANCEL = "Redact and Send", "Send anyway", "Cancel"
_MOST_LISTED = 8
_MOST_ECHOES = 100
_SHORTEST_ECHO = 10

_Secrets = dict[str, Secret]
"""By their text. They are kept in memory only."""


class Sanitizer:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._scanner: Scanner | None = None
        self._sessions: dict[str, _Secrets] = {}
        self._met_while_typing: _Secrets = {}
        self._redacted_early: _Secrets = {}
        """By `Onyx.redact`, which suggesters call before they build a prompt."""
        # A turn is copied as it goes, but all its copies share one cancellation.
        self._turns: WeakKeyDictionary[Cancellation, _Secrets] = WeakKeyDictionary()

    def guard(self, prompt: Prompt) -> Verdict | None:
        """Redact `prompt` in place. Denies if the user cancels."""
        if not self._onyx.settings[settings.ENABLED]:
            return None
        scanner, turn = self._current_scanner(), prompt.turn
        if prompt.purpose is Purpose.SUGGESTION:
            self._redact_quietly(prompt, scanner)
            return None
        in_turn = self._turns.setdefault(turn.cancellation, {})
        in_session = self._sessions.setdefault(turn.session, {}) if turn.session else in_turn
        if not prompt.is_preview:
            self._withdraw_consent(in_session, turn)
        new = {
            text: found for text, found in survey(prompt, scanner).items() if text not in in_turn
        }
        for text, secret in new.items():
            secret.is_sent = text in in_session and in_session[text].is_sent
        if prompt.is_preview:
            self._redacted_early = dict(list((self._redacted_early | new).items())[-_MOST_ECHOES:])
        else:
            if not self._settle(new, in_session, turn.host):
                return Verdict("deny", "Cancelled: the text with the secret was not sent.")
            in_turn |= new
            in_session |= new
            for secret in new.values():
                secret.sent_to = self._destination(turn) if secret.is_sent else None
        _redact(prompt, scanner, in_session | new)
        return None

    def forget(self, session: str) -> None:
        self._sessions.pop(session, None)

    def _withdraw_consent(self, earlier: _Secrets, turn: Turn) -> None:
        """Consent to one model reading a secret is none to another, which may be far away."""
        if sent := [secret for secret in earlier.values() if secret.is_sent]:
            destination = self._destination(turn)
            for secret in sent:
                secret.is_sent = secret.sent_to == destination

    def _destination(self, turn: Turn) -> object:
        with suppress(OnyxError):  # The request is about to fail for the same reason.
            model = self._onyx.model(turn)
            return model.name, model.remote, self._onyx.settings.get("onyxcode.ai.external.url")
        return None

    def _redact_quietly(self, prompt: Prompt, scanner: Scanner) -> None:
        """This runs at every pause in typing, so each secret is logged only once."""
        found = survey(prompt, scanner)
        met = found | self._behind_markers(prompt)
        self._log("redacted", (s for t, s in met.items() if t not in self._met_while_typing))
        self._met_while_typing |= met
        if found:
            _redact(prompt, scanner, found)

    def _behind_markers(self, prompt: Prompt) -> _Secrets:
        """For each marker that came in the prompt, the latest secret of its pattern."""
        behind: _Secrets = {}
        taken = Counter[str]()
        for text, secret in reversed(self._redacted_early.items()):
            markers = sum(said.text.count(marker(secret.pattern)) for said in prompt.history)
            if taken[secret.pattern] < markers:
                taken[secret.pattern] += 1
                behind[text] = secret
        return behind

    def _settle(self, new: _Secrets, earlier: _Secrets, host: Host) -> bool:
        """Ask about those that are open, and tell of those that are not. False is Cancel."""
        asked = {text: secret for text, secret in new.items() if _is_open(secret, text in earlier)}
        question = f"This message may hold secrets:\n{_listed(asked.values())}"
        choice = host.choose(question, (REDACT, SEND, CANCEL)) if asked else None
        if choice == CANCEL:
            return False
        for secret in asked.values():
            secret.is_sent = choice == SEND
        untold = [s for t, s in new.items() if (choice is None if t in asked else t not in earlier)]
        if untold:
            host.notify(f"Redacted before sending:\n{_listed(untold)}")
        self._log("redacted", (secret for secret in new.values() if not secret.is_sent))
        self._log("sent", (secret for secret in asked.values() if secret.is_sent))
        return True

    def _log(self, outcome: str, secrets: Iterable[Secret]) -> None:
        for pattern, count in Counter(secret.pattern for secret in secrets).items():
            self._onyx.emit(Event("redaction", name=pattern, outcome=outcome, count=count))

    def _current_scanner(self) -> Scanner:
        chosen = self._onyx.settings
        custom = chosen[settings.CUSTOM_PATTERNS] + chosen[settings.PROJECT_PATTERNS]
        scanner = Scanner(
            chosen[settings.ENTROPY_THRESHOLD],
            frozenset(name for name, on in chosen[settings.PATTERNS].items() if not on),
            tuple(CustomPattern(pattern["id"], pattern["regex"]) for pattern in custom),
        )
        if self._scanner is None or scanner != self._scanner:
            self._scanner = scanner
        return self._scanner


def _is_open(secret: Secret, met_before: bool) -> bool:
    """Whether to ask. What is not asked about follows the earlier answer, or else is redacted."""
    if Part.MESSAGE in secret.parts:
        return not (secret.is_sent and Part.PAST in secret.parts)
    return Part.GATHERED in secret.parts and not met_before


def _listed(secrets: Iterable[Secret]) -> str:
    counts = Counter((secret.pattern, " ".join(secret.source.split())) for secret in secrets)
    lines = [
        f"  {pattern} in {source[:120]}" + (f" ({count})" if count > 1 else "")
        for (pattern, source), count in counts.items()
    ]
    more = [f"  and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join([*lines[:_MOST_LISTED], *more])


def _redact(prompt: Prompt, scanner: Scanner, secrets: _Secrets) -> None:
    sent = {text for text, secret in secrets.items() if secret.is_sent}
    # A value that is known by its name in one place may stand without it in another.
    distinctive = (t for t in secrets if len(t) >= _SHORTEST_ECHO and not is_wordy(t))
    withheld = islice((text for text in distinctive if text not in sent), _MOST_ECHOES)
    echoes = sorted(withheld, key=len, reverse=True)

    def edit(text: str) -> str:
        text = redacted(text, (f for f in scanner.scan(text) if text[f.start : f.end] not in sent))
        for echo in echoes:
            text = text.replace(echo, marker(secrets[echo].pattern))
        return text

    prompt.rewrite(edit)
