"""Turns events into lines of the log, and never gets in the way of the user's work."""

import threading
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

from attrs import evolve

from onyx_airgap._log.folder import LogFolder
from onyx_airgap._log.metadata import metadata
from onyx_airgap._log.settings import ENABLED, RETENTION_DAYS
from onyx_kernel import Completion, Event, Onyx, OnyxError, Refused

_KINDS = {"chat": "chat", "completion": "fim", "nextEdit": "next_edit_pred"}
_TALLY_SECONDS = 60
_PATIENCE = 5.0
_PATIENCE_AFTER_FAILURE = 0.05


class ActivityLog:
    def __init__(self, onyx: Onyx, clock: Callable[[], datetime] = lambda: datetime.now(UTC)):
        self._onyx = onyx
        self._clock = clock
        self._folder = LogFolder(onyx.home)
        self._recording = threading.RLock()
        self._lost = 0
        self._replies: list[Event] = []
        self._pruned_on: date | None = None
        self._tallies: dict[Event, Event] = {}
        self._timer: threading.Timer | None = None
        self._is_closed = False

    def record_reply(self, completion: Completion) -> None:
        if not completion.was_sent:
            return
        event = Event(
            _KINDS[completion.role],
            model=completion.model,
            name="warming" if completion.is_warming else "draft" if completion.is_draft else None,
            outcome=completion.finish_reason,
            tokens_in=completion.tokens_in,
            tokens_out=completion.tokens_out,
            latency_ms=completion.latency_ms,
            net=completion.remote,
        )
        with self._recording:
            is_routine = event.name and not event.net and event.outcome != "error"
            (self._tally if is_routine and not self._is_closed else self._write)(event)
            self._replies.append(event)

    def record(self, event: Event) -> None:
        with self._recording:
            if event in self._replies:  # The kernel goes on to tell `on_event` of each reply.
                self._replies.remove(event)
            else:
                self._write(event)

    def close(self) -> None:
        with self._recording:
            self._is_closed, timer = True, self._timer
        self._write_tallies()
        if timer:
            timer.join()

    def _tally(self, event: Event) -> None:
        """Typing drafts and prefills several times a second, so a minute of each is one line."""
        key = Event(event.kind, model=event.model, name=event.name)
        total = self._tallies.get(key, key)
        self._tallies[key] = evolve(
            key,
            count=(total.count or 0) + 1,
            tokens_in=(total.tokens_in or 0) + (event.tokens_in or 0),
            tokens_out=(total.tokens_out or 0) + (event.tokens_out or 0),
        )
        if not self._timer:
            self._timer = threading.Timer(_TALLY_SECONDS, self._onyx.scoped(self._write_tallies))
            self._timer.daemon = True
            self._timer.start()

    def _write_tallies(self) -> None:
        with self._recording:
            if self._timer:
                self._timer.cancel()
            tallies, self._tallies, self._timer = self._tallies, {}, None
            for event in tallies.values():
                self._write(event)

    def _write(self, event: Event) -> None:
        """If the log cannot be written, warn once, and count the loss in the next entry."""
        try:
            if self._onyx.settings[ENABLED]:
                self._append(event)
                self._prune_daily()
        except (OSError, OnyxError) as error:
            self._lost += 1
            if self._lost == 1:
                self._onyx.host.notify(
                    f"Events are not reaching the activity log in {self._folder.path}: {error}"
                )

    def _append(self, event: Event) -> None:
        fields = metadata(event, self._onyx.workspace.root.name)
        if self._lost:
            fields["lost"] = self._lost
        with self._folder.locked(_PATIENCE_AFTER_FAILURE if self._lost else _PATIENCE):
            self._folder.append(fields, self._clock())
        self._lost = 0

    def _prune_daily(self) -> None:
        now = self._clock()
        if self._pruned_on == now.date():
            return
        self._pruned_on = now.date()
        try:
            # Refused while a privacy setting is mistyped: it may have asked for longer retention.
            self._onyx.require_feature("activity_log_retention")
            if days := self._onyx.settings[RETENTION_DAYS]:
                with self._folder.locked(_PATIENCE):
                    self._folder.prune(now - timedelta(days), now)
        except Refused:
            return
        except OSError as error:
            self._onyx.host.notify(f"Could not delete old months of the activity log: {error}")
