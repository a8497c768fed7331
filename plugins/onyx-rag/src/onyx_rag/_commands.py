"""`onyx index`, `search`, `reindex`, `reindex-clear` and `workspace`."""

import json
import sys
import time

import click

from onyx_kernel import MissingPlugin, Onyx, Passage, Refused, decode
from onyx_rag._parts import Parts
from onyx_rag._settings import MAX_EMBEDDED_FILES, PERSIST, WATCH


@click.command()
@click.option("--watch", is_flag=True, help="Then keep it up to date, until Ctrl-C.")
@click.pass_obj
def index(onyx: Onyx, watch: bool) -> None:
    """Bring the search index fully up to date."""
    if watch and not onyx.settings[WATCH]:
        raise Refused(f"Watching is off: {WATCH.key} is false.")
    _update(onyx)
    if watch:
        onyx.get(Parts).searcher.keep_fresh()
        onyx.host.notify("Watching for changes. Ctrl-C stops.")
        while True:
            time.sleep(1)
            onyx.get(Parts).notices.deliver(onyx.host)


@click.command()
@click.pass_obj
def reindex(onyx: Onyx) -> None:
    """Build the search index again from nothing."""
    _update(onyx, afresh=True)


@click.command("reindex-clear")
@click.pass_obj
def reindex_clear(onyx: Onyx) -> None:
    """Delete the search index, from memory and disk."""
    onyx.get(Parts).searcher.clear()
    onyx.host.show("The index is deleted.")


@click.command()
@click.argument("text", metavar="QUERY", nargs=-1, required=True)
@click.option("-k", "limit", type=click.IntRange(1, 1000), default=5, help="How many results.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.pass_obj
def search(onyx: Onyx, text: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search the project's code.

    `path:NAME` keeps to a file or folder. With - as the query, it reads one query a line, and
    prints one JSON list for each.
    """

    if not (query := " ".join(text).strip()):
        raise click.UsageError("The query is empty.")
    searcher, turn = onyx.get(Parts).searcher, onyx.new_turn()
    searcher.require_project(turn)
    if query == "-":
        searcher.index.is_long_lived = True
        for line in sys.stdin.buffer:
            asked = decode(line, "A query").strip()
            found = searcher.search(asked, turn, limit=limit) if asked else []
            onyx.host.show(_as_json(found), "json")
        return
    found = searcher.search(query, turn, limit=limit)
    if as_json:
        onyx.host.show(_as_json(found), "json")
    elif found:
        onyx.host.show("\n".join(map(_as_line, found)))
    else:
        onyx.host.notify("Nothing matches.")
    snapshot = onyx.get(Parts).snapshot
    if (
        onyx.settings[PERSIST]
        and not snapshot.note("vectors")
        and snapshot.set_note("hint", "given")
    ):
        onyx.host.notify("Search goes by words only. `onyx index` adds search by meaning.")


@click.command()
@click.argument("text", metavar="QUESTION", nargs=-1, required=True)
@click.pass_context
def workspace(context: click.Context, text: tuple[str, ...]) -> None:
    """Ask a question with more search results as context."""
    onyx: Onyx = context.obj
    if not (say := onyx.commands().get("say")):
        raise MissingPlugin("`workspace`", "onyx-chat")
    onyx.get(Parts).searcher.require_project(onyx.new_turn())
    onyx.get(Parts).wide_question = " ".join(text).strip()
    context.invoke(say, text=text)


def _update(onyx: Onyx, *, afresh: bool = False) -> None:
    from onyx_rag._index.scan import files

    corpus, embedded = onyx.get(Parts).searcher.update(onyx.new_turn(), afresh=afresh)
    parts = [f"Indexed {files(len(corpus.paths))}."]
    if embedded is not None:
        parts.append(f"Chunks: {len(corpus.keys):,}. Newly embedded: {embedded:,}.")
        if rest := len(corpus.paths) - corpus.chunked:
            parts.append(f"By words only, past {MAX_EMBEDDED_FILES.key}: {files(rest)}.")
    if not_text := onyx.get(Parts).searcher.index.not_text:
        parts.append(f"Binary or unreadable: {files(not_text)}.")
    onyx.host.show(" ".join(parts))


def _as_json(found: list[Passage]) -> str:
    return json.dumps(
        [
            {
                "path": p.path,
                "start_line": p.start_line,
                "end_line": p.end_line,
                "score": round(p.score, 4),
                "symbol": p.symbol,
            }
            for p in found
        ]
    )


def _as_line(found: Passage) -> str:
    about = found.symbol or found.text.strip().partition("\n")[0][:60]
    return f"{found.path}:{found.start_line}-{found.end_line}  {about}"


COMMANDS = (index, reindex, reindex_clear, search, workspace)
