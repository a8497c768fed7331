"""The bridge from asyncio to Onyx's synchronous core."""

import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

from onyx_kernel._turn import Cancellation

T = TypeVar("T")


async def in_thread(
    work: Callable[[Callable[[T], None]], object], cancellation: Cancellation
) -> AsyncGenerator[T, None]:
    """Run `work(emit)` in a new thread, yield what it emits, and raise what it raises.

    Cancelling the task, or leaving the loop, cancels `cancellation` and waits for `work` to return.
    """
    import asyncio

    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    items: asyncio.Queue[tuple[T] | None] = asyncio.Queue()
    ended, failures = asyncio.Event(), list[BaseException]()

    def post(callback: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(callback)

    def run() -> None:
        try:
            work(lambda item: post(lambda: items.put_nowait((item,))))
        except BaseException as error:
            failures.append(error)
        post(ended.set)
        post(lambda: items.put_nowait(None))

    def follow(done: "asyncio.Task[object]") -> None:
        if done.cancelled():
            cancellation.cancel()

    # Not the loop's executor: a few long replies would take all of its threads.
    threading.Thread(target=copy_context().run, args=[run], name="onyx-async", daemon=True).start()
    if task:
        # A task that is cancelled between two items never resumes this generator.
        task.add_done_callback(follow)
    try:
        while item := await items.get():
            yield item[0]
    finally:
        if task:
            task.remove_done_callback(follow)
        if not ended.is_set():
            cancellation.cancel()
            await ended.wait()
    if failures:
        raise failures[0]
