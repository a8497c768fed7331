"""The engine's process. The main thread computes, another loads, and one listens to each client.

On pipes it serves one client, and ends with it. On a socket it serves all who connect.
"""

from __future__ import annotations

import os
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from onyx_models._engine.clients import Client, Listener, Parent
from onyx_models._engine.libraries import native_libraries
from onyx_models._engine.messages import CHORE, RANKS, EngineError, Messages, Stopped
from onyx_models._engine.residents import Residents
from onyx_models._engine.scheduler import Job, Schedule
from onyx_models._engine.slot_pool import SlotPool

if TYPE_CHECKING:
    from collections.abc import Callable

    from onyx_models._engine.tenant import Tenant

    Reply = Callable[[dict[str, Any]], object]

_LINGER_SECONDS = 4
_TICK_SECONDS = 0.5


@dataclass(eq=False)
class Session:
    """What a client has here. Its requests can name nothing else."""

    tenants: dict[int, Tenant | None] = field(default_factory=dict)
    """By a number of the client's choosing. `None` while the model loads."""
    jobs: dict[int, Job] = field(default_factory=dict)


class Worker:
    def __init__(self, listener: Listener | None) -> None:
        self._listener = listener
        self._schedule, self._residents, self._slots = Schedule(), Residents(), SlotPool()
        self._loader = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._greeted: set[Session] = set()
        self._needed_at = time.monotonic()
        self._is_kept = False

    def run(self) -> NoReturn:
        threading.Thread(target=self._accept, daemon=True).start()
        due = 0.0
        while True:
            if job := self._schedule.next(_TICK_SECONDS):
                self._step(job)
            if (now := time.monotonic()) > due:
                due = now + _TICK_SECONDS
                self._tick(now)

    def _step(self, job: Job) -> None:
        started = time.perf_counter()
        try:
            if job.cancelled:
                raise Stopped
            message = next(job.steps)
        except Stopped:
            message = {"done": {"reason": "cancelled"}}
        except Exception as error:
            message = _failure(error)
        self._schedule.note(job, time.perf_counter() - started)
        if message:
            job.reply(message)
        if "done" in message or "error" in message:
            self._schedule.remove(job)
            try:
                job.steps.close()
            except Exception as error:
                _failure(error)

    def _tick(self, now: float) -> None:
        self._slots.forget_deleted()
        if not self._listener:
            return
        is_kept = self._is_kept and self._listener.is_reachable
        self._residents.sweep(None if is_kept else _LINGER_SECONDS)
        with self._lock:
            if is_kept or self._greeted or self._schedule.jobs:
                self._needed_at = now
            elif now - self._needed_at > _LINGER_SECONDS or not self._listener.is_reachable:
                self._exit("It had no client.")

    def _accept(self) -> None:
        try:
            while self._listener:
                client = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()
            self._serve(Parent())
        except OSError as error:
            self._exit(str(error))

    def _serve(self, client: Client) -> None:
        session = Session()
        for request in client.requests():
            try:
                number, verb = request["id"], request["verb"]
            except (LookupError, TypeError):
                break
            if verb == "close":
                break
            reply = partial(client.send, number)
            try:
                self._take(session, number, verb, request.get("arguments", {}), reply)
            except Exception as error:
                reply(_failure(error))
        else:
            if not self._listener:  # Its Onyx has been killed.
                os._exit(0)
        with self._lock:
            self._greeted.discard(session)
            self._needed_at = time.monotonic()
        if not session.tenants:
            client.hang_up()
            return
        for number in list(session.tenants):
            self._release(session, number, at_once=False)
        self._chore(client.hang_up)

    def _take(self, session: Session, number: int, verb: str, given: Any, reply: Reply) -> None:
        """What needs no computing is answered here, and never waits for a model."""
        if verb == "cancel":
            if cancelled := session.jobs.get(number):
                cancelled.cancelled = True
        elif verb == "hello":
            reply({"done": self._greet(session, **given)})
        elif verb == "libraries":
            reply({"done": native_libraries()})
        elif verb == "load":
            session.tenants[given["model"]] = None
            self._loader.submit(self._load, session, given, reply)
        elif verb == "release":
            self._release(session, given["model"], at_once=True)
            self._chore(lambda: None, reply)
        elif verb == "status":
            status = {"pid": os.getpid(), "clients": len(self._greeted)}
            reply({"done": status | {"models": self._residents.names()}})
        elif verb == "stop":
            self._chore(self._stop)
        elif job := self._use(session.tenants.get(given["model"]), verb, given, reply):
            waiting = self._schedule.jobs
            session.jobs = {n: j for n, j in session.jobs.items() if j in waiting} | {number: job}

    def _use(self, tenant: Tenant | None, verb: str, given: Any, reply: Reply) -> Job | None:
        """A request to a loaded model. Returns its job, if it can be cancelled."""
        if not tenant:
            raise EngineError("it has been unloaded. Ask again.")
        if verb == "count":
            reply({"done": len(tenant.weights.vocabulary.encode(given["text"]))})
            return None
        if verb == "forget":
            for role, rank in RANKS.items():
                after_its_reply = Job((tenant, role), rank)
                self._chore(partial(self._slots.forget, tenant, role), job=after_its_reply)
            return None
        slot = given["role"] if given["role"] in RANKS else object()  # An embedding needs none.
        job = Job((tenant, slot), given["rank"], reply)
        job.steps = tenant.answer(given, partial(self._schedule.interrupts, job))
        self._schedule.add(job)
        return job

    def _greet(self, session: Session, identity: str, keep: bool) -> dict[str, object]:
        own = os.environ.get("ONYX_IDENTITY")
        with self._lock:
            if identity == own:
                self._greeted.add(session)
                self._is_kept |= keep
        return {"identity": own, "keep": self._is_kept}

    def _load(self, session: Session, given: Any, reply: Reply) -> None:
        resident, role = None, given["for"]
        try:
            resident = self._residents.hold(given["options"], role, given["idle_seconds"])
            from onyx_models._engine.tenant import Tenant

            tenant = Tenant(resident, given["options"], self._slots)
            described = tenant.describe()
            with self._lock:
                if given["model"] not in session.tenants:
                    raise EngineError("it is no longer wanted.")
                session.tenants[given["model"]] = tenant
                if tenant.on_gpu and resident.holders == 1 and role in RANKS:
                    self._chore(partial(tenant.claim, role))
        except Exception as error:
            if resident:
                self._residents.let_go(resident, at_once=not self._listener)
            reply(_failure(error))
        else:
            reply({"done": described})

    def _release(self, session: Session, number: int, *, at_once: bool) -> None:
        with self._lock:
            tenant = session.tenants.pop(number, None)
        if tenant:
            for job in self._schedule.jobs:
                job.cancelled |= job.queue[0] is tenant
            self._chore(partial(self._slots.close, tenant))
            self._chore(partial(self._residents.let_go, tenant.resident, at_once=at_once))

    def _chore(
        self, work: Callable[[], object], reply: Reply = lambda _: None, job: Job | None = None
    ) -> None:
        """Have the main thread do `work`. Chores go first, in their order."""

        def steps() -> Messages:
            work()
            yield {"done": None}

        job = job or Job((self, "chores"), CHORE, reply)
        job.steps = steps()
        self._schedule.add(job)

    def _stop(self) -> NoReturn:
        try:
            for job in self._schedule.jobs:
                if job.rank != CHORE:
                    job.steps.close()
            self._slots.close()
        finally:
            self._exit("`onyx engine stop` ended it.")

    def _exit(self, why: str) -> NoReturn:
        if self._listener:
            self._listener.unlink()
        try:
            print(why, file=sys.stderr, flush=True)
        finally:
            os._exit(0)


def _failure(error: Exception) -> dict[str, Any]:
    """Even a fault of the engine's own fails only the request that met it."""
    if isinstance(error, EngineError | OSError):
        return {"error": str(error)}
    traceback.print_tb(error.__traceback__)  # Without its message, which may quote a prompt.
    return {"error": f"the engine failed ({type(error).__name__}: {error})."}


if __name__ == "__main__":
    Worker(None if "private" in sys.argv[1:] else Listener(os.environ["ONYX_SOCKET"])).run()
