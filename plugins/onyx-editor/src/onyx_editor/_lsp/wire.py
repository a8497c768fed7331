"""The connection: pygls's JSON-RPC, with the protocol's message types and Onyx's own."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, cast

from attrs import field, make_class
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.protocol import JsonRPCProtocol, default_converter
from pygls.server import JsonRPCServer

from onyx_editor._lsp import protocol
from onyx_editor._lsp.parameters import parsed
from onyx_kernel import Cancellation, Cancelled, OnyxError

REQUEST_CANCELLED, REQUEST_FAILED = -32800, -32803


def _message(*, is_request: bool) -> type:
    """Its `params` stay as they came, so that `Client.answer` can say what is wrong with them."""
    fields = {"method": field(type=str), "jsonrpc": field(type=str)}
    fields |= {"id": field(type=cast("type", Any))} if is_request else {}
    return make_class("Message", {**fields, "params": field(default=None)})


_OWN = {
    **dict.fromkeys(protocol.REQUESTS, _message(is_request=True)),
    **dict.fromkeys(protocol.NOTIFICATIONS, _message(is_request=False)),
}


class _Protocol(JsonRPCProtocol):
    """Not pygls's `LanguageServerProtocol`, which keeps a future for every edit, for ever."""

    def get_message_type(self, method: str) -> type[Any] | None:
        return _OWN.get(method) or types.METHOD_TO_TYPES.get(method, (None,))[0]

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if "id" in data and "method" in data:  # pygls would leave the client waiting.
                error = JsonRpcInvalidParams(f"The parameters of {data['method']} are not valid.")
                self._send_response(data["id"], error=error.to_response_error())
            elif "id" in data:  # Or the thread that has asked the client.
                error = JsonRpcInvalidParams("its answer is not valid.")
                self._handle_response(data["id"], error=error.to_response_error())
            raise


class Client:
    """The editor at the other end. Any thread may speak to it."""

    def __init__(self) -> None:
        self.server = JsonRPCServer(_Protocol, default_converter)
        self.capabilities = types.ClientCapabilities()
        self.name = ""
        self.loop: asyncio.AbstractEventLoop
        self.gone: asyncio.Task[object]
        """It ends when the server stops reading, which cancels every task."""
        self._reading_thread = threading.current_thread()

    def meet(self, params: types.InitializeParams) -> None:
        self.capabilities = params.capabilities
        self.name = params.client_info.name if params.client_info else ""
        self.loop = asyncio.get_running_loop()
        self.gone = self.loop.create_task(asyncio.Event().wait())

    def can(self, *path: str) -> Any:
        """A capability, by the steps to it, or `None`."""
        found: Any = self.capabilities
        for step in path:
            found = found.get(step) if isinstance(found, dict) else getattr(found, step, None)
        return found

    def wants(self, feature: str) -> bool:
        """One of those under `capabilities.experimental.onyx`."""
        return bool(self.can("experimental", "onyx", feature))

    def answer(self, method: str, handler: Callable[..., Awaitable[object]]) -> None:
        """Route one of Onyx's own requests. Its handler gets the parameters, if it has any."""

        async def answer(params: object) -> object:
            try:
                arguments = parsed(method, protocol.REQUESTS[method][0], params)
                return protocol.as_json(await handler(*arguments))
            except JsonRpcException:
                raise
            except Exception as error:
                raise failure(error) from None

        self.route(method, answer)

    def listen(self, method: str, handler: Callable[..., object]) -> None:
        """Route one of Onyx's own notifications. A bad one has no answer, so it is logged."""

        def listen(params: object) -> None:
            try:
                handler(*parsed(method, protocol.NOTIFICATIONS[method], params))
            except JsonRpcInvalidParams as error:
                said = types.LogMessageParams(types.MessageType.Error, error.message)
                self.tell(types.WINDOW_LOG_MESSAGE, said)

        self.route(method, listen)

    def route(self, method: str, handler: Callable[[Any], object]) -> None:
        self.server.protocol.fm.add_builtin_feature(method, handler)

    def tell(self, method: str, params: object) -> None:
        with suppress(BrokenPipeError):  # The editor has gone, and the reader will find that.
            self.server.protocol.notify(method, params)

    def ask(self, method: str, params: object, cancellation: Cancellation, grace: float = 0) -> Any:
        """Wait for the editor's answer. Once cancelled, it has only `grace` seconds for it."""
        if threading.current_thread() is self._reading_thread:
            raise OnyxError("The editor cannot be asked while it is being read.")
        if not grace:
            cancellation.check()
        answer = self.server.protocol.send_request(
            method, params, msg_id=(id := os.urandom(8).hex())
        )
        woken = threading.Event()
        answer.add_done_callback(lambda _: woken.set())
        with suppress(Cancelled), cancellation.interrupting(woken.set):
            woken.wait()
        try:
            return answer.result(grace)
        except (CancelledError, TimeoutError):
            answer.cancel()
            self.tell(types.CANCEL_REQUEST, types.CancelParams(id))
            raise Cancelled("Cancelled.") from None
        except JsonRpcException as error:
            raise OnyxError(f"The editor refused {method}: {error.message}") from None


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, OnyxError) else f"{type(error).__name__}: {error}"


def failure(error: BaseException, data: object = None) -> JsonRpcException:
    code = REQUEST_CANCELLED if isinstance(error, Cancelled) else REQUEST_FAILED
    return JsonRpcException(describe(error), code, protocol.as_json(data))
