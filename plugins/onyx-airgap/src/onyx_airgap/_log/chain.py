"""Checks the hash chain, a line at a time."""

from attrs import Factory, define

from onyx_airgap._log.entry import NO_HASH, VERSION, Entry, Line, is_intact, is_torn

_MOST_LISTED = 20


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@define
class Findings:
    """All are counted, and the first few are kept."""

    total: int = 0
    _kept: list[str] = Factory(list)

    def add(self, line: Line | None, text: str) -> None:
        self.total += 1
        if self.total <= _MOST_LISTED:
            self._kept.append(f"{line.file}:{line.number}: {text}" if line else text)

    def listed(self) -> list[str]:
        more = self.total - len(self._kept)
        return [*self._kept, f"and {more:,} more."] if more else self._kept


class Chain:
    """Give `add` every line, and then call `finish`. `kept_head` is the start of an old head."""

    def __init__(self, kept_head: str | None = None) -> None:
        self.entries = 0
        self.head: str | None = None
        self.breaks = Findings()
        self.notes = Findings()
        self._sought = kept_head
        self._first: Line | None = None
        self._previous: Entry | None = None
        self._pruned = 0
        self._torn: list[Line] = []

    def add(self, line: Line) -> None:
        entry = line.entry
        if entry is None:
            if is_torn(line.text):
                self._torn.append(line)
            else:
                self.breaks.add(line, "this is not a log entry. It was inserted or damaged.")
            return
        self.entries += 1
        self.head = entry["hash"]
        self._settle_torn(entry.get("torn", 0))
        if not is_intact(line.text):
            self.breaks.add(line, "this line was edited or inserted: it does not match its hash.")
            self._previous = None  # None of its fields can be trusted to judge the next line.
            return
        if self.entries == 1:
            self._first = line
        elif self._previous and (fault := _fault_in_link(self._previous, entry)):
            self.breaks.add(line, fault)
        self._take_notes(line, entry)
        self._previous = entry

    def finish(self) -> None:
        self._settle_torn(len(self._torn))
        if self._first and (first := self._first.entry):
            if (missing := first["seq"] - 1 - self._pruned) > 0:
                self.breaks.add(self._first, f"{_missing(missing)}, and retention did not do it.")
            elif first["prev"] != NO_HASH:
                gone = counted(first["seq"] - 1, "older entry", "older entries")
                self.notes.add(self._first, f"retention deleted {gone}.")
        if self._sought:
            self.breaks.add(
                None,
                f"No entry has the hash {self._sought}. The log was cut short or rewritten,"
                " or that entry was older than the retention period.",
            )

    @property
    def verdict(self) -> str:
        entries = counted(self.entries, "entry", "entries")
        if self.breaks.total:
            return f"The chain is broken: {counted(self.breaks.total, 'fault')} in {entries}."
        return f"The chain is intact: {entries}." if self.entries else "The log is empty."

    def _settle_torn(self, declared: int) -> None:
        """The entry after a torn line declares it, so one cannot be slipped in later."""
        for position, line in enumerate(self._torn):
            if position < declared:
                self.notes.add(line, "a write was cut off here, so one event is incomplete.")
            else:
                self.breaks.add(line, "this line was cut short or inserted later.")
        self._torn.clear()

    def _take_notes(self, line: Line, entry: Entry) -> None:
        self._pruned = max(self._pruned, entry.get("pruned", 0))
        if self._sought and entry["hash"].startswith(self._sought):
            self._sought = None
        if lost := entry.get("lost"):
            self.notes.add(line, f"{counted(lost, 'event')} before this could not be written.")
        if self._previous and self._previous["hash"] == entry["prev"]:
            if entry["ts"] < self._previous["ts"]:
                self.notes.add(line, "the clock went back.")
            if entry["v"] > max(VERSION, self._previous["v"]):
                self.notes.add(line, "a newer Onyx wrote this. Upgrade to see all that it holds.")


def _fault_in_link(previous: Entry, entry: Entry) -> str | None:
    skipped = entry["seq"] - previous["seq"] - 1
    if skipped > 0:
        return f"{_missing(skipped)}: removed or moved."
    if skipped < 0:
        return "this entry is out of order: moved, repeated or inserted."
    if entry["prev"] != previous["hash"]:
        return "this entry does not follow the one before it. One of the two was replaced."
    return None


def _missing(number: int) -> str:
    return f"{counted(number, 'entry is', 'entries are')} missing before this line"
