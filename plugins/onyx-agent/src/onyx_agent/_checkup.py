"""The files that steer the agent, for `onyx doctor`. No MCP server is started."""

from collections.abc import Iterator

from onyx_agent._mcp.sources import configured
from onyx_agent._permissions.files import read_rules
from onyx_kernel import Check, Onyx


def checks(onyx: Onyx) -> Iterator[Check]:
    book = read_rules(onyx)
    for problem in book.problems:
        yield Check("permissions", "failed", problem, "Mend the file, then run `onyx permissions`.")
    if not book.problems:
        counts = f"{len(book.allow)} allow, {len(book.ask)} ask and {len(book.deny)} deny rules."
        yield Check("permissions", "ok", counts)

    problems: list[str] = []
    servers = configured(onyx, problems.append)
    for problem in problems:
        yield Check("mcp", "warning", problem, "Mend that, then run `onyx mcp list`.")
    if servers:
        yield Check("mcp", "ok", f"Defined, and not started: {', '.join(servers)}.")
