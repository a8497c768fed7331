"""What Onyx's own plugins provide, to name one that is missing and to group the help."""

from collections.abc import Collection

KERNEL = "onyx-kernel"

_COMMANDS = {
    KERNEL: "plugins doctor shell-completion config trust status ai",
    "onyx-chat": "ask chat apply changes commit-message pr-description tests retry amend continue"
    " copy trimmed summarize context new resume sessions export import init primer diff keep"
    " discard undo say review commit redo rewind think thoughts",
    "onyx-models": "models setup compare engine",
    "onyx-external": "external",
    "onyx-airgap": "airgap log",
    "onyx-rag": "index search reindex reindex-clear workspace embeddings",
    "onyx-agent": "permissions worktree mcp memory bypass",
    "onyx-fim": "complete",
    "onyx-zeta": "next-edit",
    "onyx-editor": "lsp acp",
    "onyx-license": "license activate activate-file deactivate manage-devices",
    "onyx-sandbox": "",
}
PLUGINS = sorted(_COMMANDS.keys() - {KERNEL})

HELP_SECTIONS = {
    "Main jobs": "chat ask plan edit auto search review commit tests complete next-edit",
    "Review changes": "changes keep discard apply undo redo rewind worktree",
    "Conversation": "retry amend continue copy context summarize think thoughts trimmed say"
    " workspace compare",
    "Sessions": "new resume sessions export import quit exit",
    "Project": "init primer diff commit-message pr-description index reindex reindex-clear",
    "Agent": "permissions bypass mcp memory",
    "Models": "models setup engine external embeddings",
    "Privacy": "airgap ai trust log",
    "Setup": "help status doctor config plugins shell-completion lsp acp",
    "Licence": "license activate activate-file deactivate manage-devices",
}

_SETTING_PREFIXES = {
    "onyx-chat": "onyxcode.chat. onyxcode.git.",
    "onyx-external": "onyxcode.ai.external.",
    "onyx-rag": "onyxcode.index. onyxcode.ai.rag.",
    "onyx-fim": "onyxcode.autocomplete. onyxcode.ai.fimtemplate",
    "onyx-zeta": "onyxcode.nextedit.",
    "onyx-models": "onyxcode.ai. onyxcode.onboarding.",
    "onyx-airgap": "onyx.privacy.airgap onyx.privacy.activitylog. onyxcode.privacy.",
    "onyx-agent": "onyxcode.agent.",
    "onyx-license": "onyx.license.",
}

CHAT_ONLY = {
    **{mode: f"use `onyx ask --mode {mode}`" for mode in ("plan", "edit", "auto")},
    "help": "use `onyx --help`",
    **dict.fromkeys(("bypass", "quit", "exit"), "start one with `onyx chat`"),
}
"""Commands that mean nothing in a shell, and what to do there."""


def in_a_shell(typed: str, commands: Collection[str]) -> str | None:
    """What to type instead of a chat's command."""
    name = typed.removeprefix("/")
    if name in CHAT_ONLY:
        return f"/{name} works only in a chat. In a shell, {CHAT_ONLY[name]}."
    return f"In a shell, leave out the slash: `onyx {name}`." if name in commands else None


def owner_of_command(name: str) -> str | None:
    return next((plugin for plugin, names in _COMMANDS.items() if name in names.split()), None)


def owner_of_setting(key: str) -> str | None:
    for plugin, prefixes in _SETTING_PREFIXES.items():
        if key.lower().startswith(tuple(prefixes.split())):
            return plugin
    return None
