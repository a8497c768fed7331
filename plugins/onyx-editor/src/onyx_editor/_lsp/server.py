"""The server's life, from `initialize` to `exit`."""

import logging
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from lsprotocol import types

from onyx_editor._lsp import protocol
from onyx_editor._lsp.buffers import path_of
from onyx_editor._lsp.host import EditorHost, Screen
from onyx_editor._lsp.session import Session
from onyx_editor._lsp.text import CODECS
from onyx_editor._lsp.wire import Client, failure
from onyx_kernel import Onyx, OnyxError


class Server:
    def __init__(self, build: Callable[..., Onyx], folder: Path) -> None:
        """`folder` is the project of an editor that names none."""
        self._build, self._folder = build, folder
        self._client = Client()
        self._screen = Screen(self._client)
        self._session: Session | None = None
        self._is_shut_down = False

    def serve(self, reader: BinaryIO, writer: BinaryIO) -> int:
        """Returns the exit code."""
        # pygls would log each failed request with a traceback, and with the user's code.
        logging.getLogger("pygls.protocol").setLevel(logging.CRITICAL)
        logging.getLogger("pygls.server").addFilter(_has_no_traceback)
        self._client.route(types.INITIALIZE, self._initialize)
        self._client.route(types.SHUTDOWN, self._shut_down)
        self._client.route(types.EXIT, lambda _: sys.exit())
        try:
            self._client.server.start_io(reader, writer)
        finally:
            if self._session:
                self._session.close()
            self._screen.close()
        return 0 if self._is_shut_down else 1

    def _initialize(self, params: types.InitializeParams) -> types.InitializeResult:
        if self._session:
            raise failure(OnyxError("The server is already initialized."))
        self._client.meet(params)
        wanted = self._client.can("general", "position_encodings") or ()
        encoding = next((name for kind in wanted for name in CODECS if name == kind), "utf-16")
        project, options = _project_of(params), params.initialization_options
        settings = options.get("settings") if isinstance(options, dict) else None
        if not isinstance(settings, dict | None):
            raise failure(OnyxError("initializationOptions.settings must be an object."))
        try:
            host = EditorHost(self._screen)
            onyx = self._build(project or self._folder, host=host, editor_settings=settings)
        except OnyxError as error:
            raise failure(error) from None
        self._session = session = Session(onyx, self._screen, encoding)
        # Other editors send settings too, but those may be a project's, which is not believed.
        session.route(takes_settings=settings is not None)
        # An editor that names no project may have been started in a home folder.
        is_project = bool(project) or (onyx.workspace.root / ".git").exists()
        self._client.route(types.INITIALIZED, lambda _: session.start(index=is_project))
        working = [p.name for p in onyx.plugins if not (p.disabled or p.error)]
        features = protocol.ServerFeatures(protocol.VERSION, working)
        capabilities = types.ServerCapabilities(
            position_encoding=encoding,
            text_document_sync=types.TextDocumentSyncOptions(
                open_close=True, change=types.TextDocumentSyncKind.Incremental, save=True
            ),
            inline_completion_provider=True,
            code_action_provider=True,
            execute_command_provider=types.ExecuteCommandOptions(session.command_names),
            experimental={"onyx": protocol.as_json(features)},
        )
        return types.InitializeResult(
            capabilities, types.ServerInfo("onyx", version("onyx-editor"))
        )

    def _shut_down(self, _: object) -> None:
        self._is_shut_down = True


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def _project_of(params: types.InitializeParams) -> Path | None:
    uris = [params.root_uri, *(folder.uri for folder in params.workspace_folders or ())]
    named = next((path for uri in uris if uri and (path := path_of(uri))), None)
    return named or (Path(params.root_path) if params.root_path else None)
