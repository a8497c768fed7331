"""The SDK's transport over a child that the kernel started. The SDK's own would start it too."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from anyio.to_thread import run_sync
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from onyx_agent._mcp.log import ServerLog
from onyx_agent._mcp.process import ServerProcess


@asynccontextmanager
async def stdio_transport(process: ServerProcess, log: ServerLog) -> AsyncIterator[Any]:
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()

    def next_message() -> SessionMessage | None:
        while line := process.read_line():
            try:
                return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
            except ValueError:
                log.write(line.encode())  # Servers print banners to stdout.
        return None

    async def read() -> None:
        while message := await run_sync(next_message, abandon_on_cancel=True):
            await deliver.send(message)
        raise await run_sync(process.why_it_ended)

    async def write() -> None:
        async for sent in to_send:
            process.send_line(sent.message.model_dump_json(by_alias=True, exclude_unset=True))

    with deliver, incoming, outgoing, to_send:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            try:
                yield incoming, outgoing
            finally:
                tasks.cancel_scope.cancel()
