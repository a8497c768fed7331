"""What the audit says about a stream of entries."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from datetime import datetime, timedelta

from attrs import Factory, define

from onyx_airgap._log.entry import Entry, route

_MOST_RECENT = 100
_MOST_BARS = 62


@define
class Tally:
    routes: Counter[str] = Factory(Counter)
    tokens_in: int = 0
    tokens_out: int = 0
    first: str = ""
    last: str = ""

    @property
    def events(self) -> int:
        return self.routes.total()

    def add(self, entry: Entry, way: str) -> None:
        self.routes[way] += 1
        self.tokens_in += entry.get("tokens_in", 0)
        self.tokens_out += entry.get("tokens_out", 0)
        self.first = min(self.first or entry["ts"], entry["ts"])
        self.last = max(self.last, entry["ts"])


@define
class Traffic:
    """The entries of one route: all of them by subject and reason, and the newest in full."""

    groups: defaultdict[tuple[str, str], Tally] = Factory(lambda: defaultdict(Tally))
    recent: deque[Entry] = Factory(lambda: deque(maxlen=_MOST_RECENT))


def subject(entry: Entry) -> str:
    return ", ".join(entry[key] for key in ("name", "model") if key in entry)


def purpose(entry: Entry) -> str:
    return str(entry.get("outcome", "") if entry["kind"] == "blocked" else entry["kind"])


def _kind(entry: Entry) -> str:
    """A secret that was sent anyway must not be counted as a redaction."""
    sent = (entry["kind"], entry.get("outcome")) == ("redaction", "sent")
    return "secret sent anyway" if sent else str(entry["kind"])


class Totals:
    def __init__(self) -> None:
        self.all = Tally()
        self.by: dict[str, defaultdict[str, Tally]] = {
            key: defaultdict(Tally) for key in ("kind", "model", "workspace")
        }
        self.traffic = {"network": Traffic(), "blocked": Traffic()}
        self._hours: Counter[tuple[str, str]] = Counter()

    def add(self, entry: Entry) -> None:
        way = route(entry)
        self.all.add(entry, way)
        self._hours[entry["ts"][:13], way] += 1
        for key, tallies in self.by.items():
            if key in entry:
                tallies[_kind(entry) if key == "kind" else entry[key]].add(entry, way)
        if traffic := self.traffic.get(way):
            traffic.groups[subject(entry), purpose(entry)].add(entry, way)
            traffic.recent.append(entry)

    def timeline(self) -> tuple[str, dict[str, Counter[str]]]:
        """The finest unit of time that fits a chart, and the events of each period by route."""
        unit, periods = self._periods()
        bars: dict[str, Counter[str]] = {period: Counter() for period in periods}
        width = len(periods[0])
        for (hour, way), events in self._hours.items():
            bars[hour[:width]][way] += events
        return unit, bars

    def _periods(self) -> tuple[str, list[str]]:
        first, last = (datetime.fromisoformat(ts[:13]) for ts in (self.all.first, self.all.last))
        hours = (last - first) // timedelta(hours=1)
        if hours < _MOST_BARS:
            return "hour", [(first + timedelta(hours=n)).isoformat()[:13] for n in range(hours + 1)]
        days = (last.date() - first.date()).days
        if days < _MOST_BARS:
            return "day", [(first + timedelta(n)).isoformat()[:10] for n in range(days + 1)]
        months = list(_months(first, last))
        if len(months) <= _MOST_BARS:
            return "month", months
        return "year", sorted({hour[:4] for hour, _ in self._hours})


def _months(first: datetime, last: datetime) -> Iterator[str]:
    for index in range(first.year * 12 + first.month - 1, last.year * 12 + last.month):
        yield f"{index // 12:04}-{index % 12 + 1:02}"
