"""OAuth tokens. They are encrypted on disk, under a key that lives in the keyring."""

from __future__ import annotations

import hashlib
import secrets
import shutil
from functools import partial
from typing import TYPE_CHECKING

from onyx_kernel import Onyx
from onyx_kernel.vault import Vault

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    import httpx2
    from mcp.client.oauth import FileOAuthStore, StoreKey

    from onyx_agent._mcp.definition import Definition

LOGIN_SECONDS = 300


def oauth_for(
    onyx: Onyx,
    server: Definition,
    new_client: Callable[[], httpx2.AsyncClient],
    open_url: Callable[[str], Awaitable[None]] | None,
) -> httpx2.Auth:
    from mcp.client.oauth import OAuthApp, authorize_in_browser

    log_in = partial(authorize_in_browser, open_url=open_url, timeout=LOGIN_SECONDS)
    app = OAuthApp(
        "Onyx",
        store=Tokens(onyx, server.url),
        authorization_handler=log_in if open_url else None,
        http_client_factory=new_client,
    )
    return app.auth(server.url, user_id="local")


class Tokens:
    """The SDK's store for one URL. A server that wants no login never touches the keyring.

    Tokens are too long for some keyrings, and a refresh must be atomic between processes.
    """

    def __init__(self, onyx: Onyx, url: str) -> None:
        digest = hashlib.sha256(url.encode()).hexdigest()[:16]
        self._folder = onyx.home / "mcp-logins" / digest
        self._key_name = f"mcp-login-{digest}"
        self._vault = Vault(onyx)
        self._store: FileOAuthStore | None = None

    async def get(self, key: StoreKey, /) -> str | None:
        store = await self._open(create=False)
        return await store.get(key) if store else None

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        store = await self._open(create=True)
        return store is not None and await store.compare_and_set(key, expected, value, ttl)

    def forget(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._vault.delete(self._key_name)

    async def _open(self, *, create: bool) -> FileOAuthStore | None:
        from anyio.to_thread import run_sync
        from mcp.client.oauth import FileOAuthStore

        if self._store is None and (key := await run_sync(self._key, create)):
            self._store = FileOAuthStore(self._folder, encryption_key=key)
        return self._store

    def _key(self, create: bool) -> str | None:
        key = self._vault.get(self._key_name)
        if key is None and create:
            self._vault.set(self._key_name, key := secrets.token_hex(32))
        return key
