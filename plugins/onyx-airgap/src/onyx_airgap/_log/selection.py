"""Which entries a command is about."""

import re
from datetime import UTC, datetime, timedelta

from attrs import frozen

from onyx_airgap._log.entry import Entry, timestamp

_AGO = re.compile(r"(\d+)([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 168}
_MONTH_OR_DAY = re.compile(r"\d{4}-\d\d(-\d\d)?")


def time_bound(text: str, now: datetime) -> str:
    """A timestamp, or the start of one for a whole month or day. Raises `ValueError`."""
    text = text.strip()
    try:
        if ago := _AGO.fullmatch(text.lower()):
            return timestamp(now - timedelta(hours=int(ago[1]) * _HOURS[ago[2]]))
        if period := _MONTH_OR_DAY.fullmatch(text):
            datetime.fromisoformat(text if period[1] else f"{text}-01")
            return text
        if ":" in text:
            moment = datetime.fromisoformat(text.upper())
            return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text!r} is not a time. Write 2026-05, 2026-05-09, 2026-05-09T14:30 or 7d.")


@frozen(kw_only=True)
class Selection:
    kinds: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    workspace: str | None = None
    model: str | None = None
    network: bool = False
    last: int | None = None

    def matches(self, entry: Entry) -> bool:
        """By every filter but `last`."""
        return (
            (not self.kinds or any(_same(kind, entry["kind"]) for kind in self.kinds))
            and (not self.since or entry["ts"] >= self.since)
            and (not self.until or entry["ts"][: len(self.until)] <= self.until)
            and (not self.workspace or _same(self.workspace, entry.get("workspace", "")))
            and (not self.model or self.model.casefold() in entry.get("model", "").casefold())
            and (not self.network or entry["net"])
        )

    def describe(self) -> str:
        parts = [
            self.kinds and f"kind {' or '.join(self.kinds)}",
            self.since and f"since {self.since}",
            self.until and f"until {self.until}",
            self.workspace and f"workspace {self.workspace}",
            self.model and f"model {self.model}",
            self.network and "network events and blocks",
            self.last and f"the last {self.last:,}",
        ]
        return ", ".join(part for part in parts if isinstance(part, str) and part)


def _same(typed: str, logged: str) -> bool:
    return typed.casefold() == logged.casefold()
