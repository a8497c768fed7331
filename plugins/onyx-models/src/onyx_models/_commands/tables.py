"""Models as rows for `--json`, and the same rows as tables."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from attrs import asdict

from onyx_kernel import Onyx
from onyx_models import _catalog, _hardware
from onyx_models._settings import CONTEXT_SIZE
from onyx_models._store import fit, library, roles
from onyx_models._store.fit import amount
from onyx_models._store.folder import ModelsFolder
from onyx_models._store.header import Header
from onyx_models._store.hub_search import Hit
from onyx_models._store.library import Installed, Listed

Row = dict[str, Any]
_BADGES = ("installed", "recommended", "light", "gated")


def installed_rows(entries: Iterable[Listed], playing: dict[str, Installed]) -> list[Row]:
    return [
        {
            "name": entry.model.name,
            "role": entry.role,
            "active": roles.roles_of(entry.model, playing),
            "size": entry.header.size,
            "parameters": entry.header.parameters,
            "context": entry.header.context,
            "light": _catalog.is_light(entry.header.parameters),
            "date": date.fromtimestamp(entry.model.path.stat().st_mtime).isoformat(),
            "needs_ollama": entry.header.needs_ollama,
            "source": entry.model.source,
            "path": str(entry.model.path),
        }
        for entry in sorted(entries, key=lambda entry: entry.role)
    ]


def catalog_rows(onyx: Onyx, machine: _hardware.Machine) -> list[Row]:
    context_size, folder = onyx.settings[CONTEXT_SIZE], ModelsFolder.of(onyx)
    advised = [*fit.recommended(machine, context_size), fit.strongest(machine, context_size)]
    return [
        {
            "name": model.name,
            "role": model.role,
            "repository": model.repository,
            "size": model.size,
            "download": _catalog.download_size(model),
            "memory": (needed := fit.memory_needed(model, context_size)),
            "parameters": model.parameters,
            "context": model.context,
            "licence": model.licence,
            "commercial": model.commercial,
            "checked": model.checked,
            "recommended": model in advised,
            "light": _catalog.is_light(model.parameters),
            "fits": fit.fits(needed, machine.all_memory),
            "installed": folder.holds(model.file),
        }
        for model in _catalog.models(onyx)
    ]


def hit_rows(onyx: Onyx, hits: Iterable[Hit]) -> list[Row]:
    machine, context_size = _hardware.machine(onyx), onyx.settings[CONTEXT_SIZE]

    def row(hit: Hit) -> Row:
        size, per_token = hit.size or 0, fit.typical_bytes_per_token(hit.size or 0)
        guess = Header(size, 0, hit.context or fit.LONGEST_WINDOW, per_token, "chat")
        fits = fit.fits(fit.memory_needed(guess, context_size), machine.all_memory)
        return asdict(hit) | {
            "light": _catalog.is_light(hit.parameters),
            "fits": fits if size else None,
        }

    return [row(hit) for hit in hits]


def show_one(onyx: Onyx, model: Installed, as_json: bool) -> None:
    (row,) = installed_rows([library.described(onyx, model)], roles.active(onyx))
    onyx.host.show(*((json.dumps(row), "json") if as_json else (installed([row]),)))
    if not as_json and not row["active"]:
        onyx.host.notify(f"To switch to it: onyx models use {model.name}")


def installed(rows: Iterable[Row]) -> str:
    cells = (
        (r["name"], r["role"], amount(r["size"]), _weights(r), r["date"], r["source"], _notes(r))
        for r in rows
    )
    return _table(("NAME", "ROLE", "SIZE", "WEIGHTS", "DATE", "FROM", ""), cells)


def offered(rows: Iterable[Row]) -> str:
    cells = (
        (r["name"], r["role"], amount(r["size"]), _context(r), r["licence"], _notes(r))
        for r in rows
    )
    return _table(("NAME", "ROLE", "SIZE", "CONTEXT", "LICENCE", ""), cells)


def found(rows: Iterable[Row]) -> str:
    def cells(row: Row) -> tuple[str, ...]:
        size, licence = amount(row["size"]) if row["size"] else "?", row["licence"] or "?"
        return row["name"], f"{row['downloads']:,}", size, _context(row), licence, _notes(row)

    return _table(("NAME", "DOWNLOADS", "AT Q4", "CONTEXT", "LICENCE", ""), map(cells, rows))


def _weights(row: Row) -> str:
    count = row["parameters"]
    return f"{count / 1e9:.1f}B" if count >= 1e9 else f"{count / 1e6:.0f}M"


def _context(row: Row) -> str:
    return f"{row['context']:,}" if row["context"] else "?"


def _notes(row: Row) -> str:
    notes = [f"active ({', '.join(row['active'])})"] if row.get("active") else []
    notes += [badge for badge in _BADGES if row.get(badge)]
    notes += ["non-commercial"] if row.get("commercial") is False else []
    notes += ["unchecked"] if row.get("checked") is False else []
    if row.get("download", row["size"]) != row["size"] and not row["installed"]:
        notes.append(f"{amount(row['download'])} to download")
    notes += ["runs only in Ollama"] if row.get("needs_ollama") else []
    return ", ".join(notes + (["too large here"] if row.get("fits") is False else []))


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, *([" ".join(cell.split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
