"""The order in which rules, the mode and the settings decide about a file or a tool."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from attrs import frozen

from onyx_agent._modes.mode import Mode, mode_of
from onyx_agent._permissions import settings
from onyx_agent._permissions.files import read_rules
from onyx_agent._permissions.patterns import covers_path
from onyx_agent._permissions.rulebook import Rulebook
from onyx_agent._permissions.rules import Kind, Rule
from onyx_chat import Chat, protection
from onyx_kernel import (
    Confinement,
    Effect,
    Launch,
    Onyx,
    OnyxError,
    Refused,
    Sandbox,
    Setting,
    Tool,
    Turn,
    Verdict,
)

Matcher = Callable[[Rule], bool]

PLAN_IS_READ_ONLY = Verdict("deny", "Plan mode is read-only. Describe the step instead.")
STAGED = Verdict("allow", "The change waits for your review.")
_BYPASSED = Verdict("allow", "Approvals are bypassed for this session.")
_UNATTENDED = Verdict("allow", "Auto mode needs no approval in its worktree.")


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: ("allow", "ask", "deny").index(verdict.decision))


def why_no_sandbox(onyx: Onyx) -> str | None:
    if not (sandbox := onyx.find(Sandbox)):
        return "Run `onyx plugins install onyx-sandbox`."
    try:
        sandbox.confine(Launch([onyx.python], "shell"), Confinement())
    except OnyxError as error:
        return str(error)
    return None


def is_bypassed(onyx: Onyx) -> bool:
    """By the chat whose view of Onyx this is."""
    return bool((chat := onyx.find(Chat)) and chat.bypass)


def _restricting(kind: Kind, root: Path, path: str | Path) -> Matcher:
    """A link counts under its own name and under its target's."""
    names = {Path(os.path.normpath(root / path)), Path(os.path.realpath(root / path))}
    return lambda rule: (
        rule.kind is kind and any(covers_path(rule.pattern, n, root, widely=True) for n in names)
    )


@frozen
class Policy:
    onyx: Onyx
    turn: Turn
    mode: Mode
    book: Rulebook

    @classmethod
    def of(cls, onyx: Onyx, turn: Turn) -> Self:
        return cls(onyx, turn, mode_of(onyx, turn), read_rules(onyx))

    def read(self, path: str) -> Verdict:
        """Of a path in the workspace, by a tool."""
        return (
            self.hiding(path)
            or self.path_restriction(Kind.READ, path)
            or self.bypass()
            or self.path_allowance(Kind.READ, path)
            or self._plain_read()
        )

    def write(self, path: str) -> Verdict:
        """By a tool that stages what must be reviewed."""
        if self.mode is Mode.PLAN:
            return PLAN_IS_READ_ONLY
        if refusal := self.hiding(path) or self.path_restriction(Kind.WRITE, path):
            return refusal
        if self._is_protected(path):
            return STAGED
        if allowed := self.bypass() or self.path_allowance(Kind.WRITE, path):
            return allowed
        if self.mode is not Mode.AUTO and self.turn.workspace.is_file(path):
            return STAGED
        if self.mode is not Mode.ASK:
            return Verdict("allow", f"{self.mode.name.title()} mode creates files without asking.")
        return self.setting(settings.FILE_WRITE) or self.question(f"creating {path}")

    def mcp(self, names: Sequence[str]) -> Verdict:
        """Auto asks too: a server is not held inside the worktree."""

        def matches(rule: Rule) -> bool:
            return rule.kind is Kind.MCP and any(map(rule.names, names))

        listed = any(matches(Rule(Kind.MCP, text)) for text in self.onyx.settings[settings.MCP])
        return (
            self.restriction(matches)
            or self.bypass()
            or self.allowance(matches)
            or (self.setting(settings.MCP) if listed else None)
            or self.question(f"MCP({names[0]})")
        )

    def other_tool(
        self, tool: Tool, reads: Sequence[str] = (), writes: Sequence[str] = ()
    ) -> Verdict:
        """Nothing confines it, so only its effect and the paths that it declares speak for it."""
        view = self.turn.workspace
        if path := next((p for p in writes if view.is_visible(p) and self._is_protected(p)), None):
            return Verdict("ask", f"{path} controls what Onyx or your editor may do.")
        if allowed := self.bypass() or self.allowance(naming_tool(tool.name)):
            return allowed
        for kind, paths in ((Kind.READ, reads), (Kind.WRITE, writes)):
            for path in paths:
                if not (view.is_visible(path) or self.path_allowance(kind, path)):
                    return self.question(f"{kind.value}({path}), outside the project")
        if tool.effect is Effect.READ and not writes:
            return self._plain_read()
        by_rules = [self.path_allowance(Kind.WRITE, path) for path in writes]
        return (
            (by_rules[0] if tool.effect is Effect.WRITE and by_rules and all(by_rules) else None)
            or (None if tool.effect is Effect.NETWORK else self.unattended())
            or self.question(f"Tool({tool.name})")
        )

    # The tiers. Each has a verdict, or leaves the matter to the next.

    def hiding(self, path: str | Path) -> Verdict | None:
        try:
            self.turn.workspace.locate(path)
        except Refused as refusal:
            return Verdict("deny", str(refusal))
        return None

    def restriction(self, matches: Matcher) -> Verdict | None:
        if rule := next(filter(matches, self.book.deny), None):
            return Verdict("deny", f"{rule} in {rule.file} denies it.")
        if rule := next(filter(matches, self.book.ask), None):
            return Verdict("ask", f"{rule} in {rule.file} says to ask.")
        return None

    def path_restriction(self, kind: Kind, path: str | Path) -> Verdict | None:
        return self.restriction(_restricting(kind, self.turn.workspace.root, path))

    def bypass(self) -> Verdict | None:
        is_on = is_bypassed(self.onyx) and not self.book.forbids_bypass
        return self.unless_broken(_BYPASSED) if is_on else None

    def allowance(self, matches: Matcher) -> Verdict | None:
        rule = next(filter(matches, self.book.allow), None)
        if rule and self.onyx.workspace.trust.granted:
            return self.unless_broken(Verdict("allow", f"{rule} in {rule.file} allows it."))
        return None

    def path_allowance(self, kind: Kind, path: str | Path) -> Verdict | None:
        root = self.turn.workspace.root
        real = Path(os.path.realpath(root / path))
        return self.allowance(
            lambda rule: rule.kind is kind and covers_path(rule.pattern, real, root, widely=False)
        )

    def setting(self, setting: Setting[Any]) -> Verdict | None:
        reason = f"{setting.key} allows it, from {self.onyx.settings.origin(setting)}."
        is_set = self.onyx.settings[setting]
        return self.unless_broken(Verdict("allow", reason)) if is_set else None

    def unattended(self) -> Verdict | None:
        return self.unless_broken(_UNATTENDED) if self.mode is Mode.AUTO else None

    def unless_broken(self, approval: Verdict) -> Verdict | None:
        """A file that cannot be read may have lost the very rule that would deny this."""
        return None if self.book.problems else approval

    def question(self, about: str) -> Verdict:
        if self.book.problems:
            return Verdict("ask", self.book.problems[0])
        reason = f"No rule allows {about}."
        if self.book.allow and not self.onyx.workspace.trust.granted:
            reason += " Allow rules apply only after `onyx trust`."
        return Verdict("ask", reason)

    def _is_protected(self, path: str) -> bool:
        return protection(self.turn.workspace.root)(self.turn.workspace.locate(path))

    def _plain_read(self) -> Verdict:
        if self.onyx.settings[settings.FILE_READ] or self.mode is Mode.AUTO:
            return Verdict("allow", "Reading the project needs no rule.")
        return Verdict("ask", f"{settings.FILE_READ.key} is false.")


def naming_tool(name: str) -> Matcher:
    return lambda rule: rule.kind is Kind.TOOL and rule.names(name)
