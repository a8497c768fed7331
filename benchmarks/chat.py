"""The wait for a first token after 2,000 tokens of history: warm, over that of a cold read."""

import argparse
import inspect
import tempfile
import time
from pathlib import Path
from statistics import median

from _harness import Stopwatch, arguments, model_file, report, seconds_to_first_byte
from onyx_chat import Conversation
from onyx_kernel import Context, Onyx

HISTORY_TOKENS = 2000
CHARACTERS_A_TURN = 1500


def fill(conversation: Conversation) -> int:
    """Real turns about real code, until the history is long enough. Returns its tokens."""
    source, tokens, start = inspect.getsource(argparse), 0, 0
    while tokens < HISTORY_TOKENS:
        code = Context("code", source[start : (start := start + CHARACTERS_A_TURN)], priority=100)
        conversation.ask("What does this code do?", attachments=[code])
        tokens = next(u.tokens for u in conversation.preview().usage if u.source == "history")
    return tokens


def seconds_in_a_new_process(
    project: Path, home: Path, settings: dict[str, object], question: str
) -> float:
    """From starting `onyx ask --continue` to its first byte of output."""
    options = [f"-s{key}={value}" for key, value in settings.items()]
    return seconds_to_first_byte(project, home, [*options, "ask", "--continue", question])


def measure(model: Path, rounds: int, folder: Path) -> dict[str, object]:
    project, home, stopwatch = folder / "project", folder / "home", Stopwatch()
    project.mkdir()
    settings: dict[str, object] = {"onyxcode.ai.model": str(model), "onyxcode.chat.maxTokens": 16}
    with Onyx(project, home=home, host=stopwatch, settings=settings) as onyx:
        tokens = fill(conversation := Conversation(onyx))
        started = time.perf_counter()
        conversation.ask("Which module is it from?")
        running = stopwatch.first_tokens[-1] - started
    warm, cold = [], []
    for number in range(rounds):
        question = f"Say more about part {number}."
        warm.append(seconds_in_a_new_process(project, home, settings, question))
        saved = (home / "prompt-cache").rename(folder / "aside")
        uncached = settings | {"onyxcode.ai.promptCacheMB": 0}
        cold.append(seconds_in_a_new_process(project, home, uncached, question))
        saved.rename(home / "prompt-cache")
    return {
        "warm_ratio": median(ours / theirs for ours, theirs in zip(warm, cold, strict=True)),
        "warm_s": median(warm),
        "cold_s": median(cold),
        "running_chat_s": running,
        "history_tokens": tokens,
        "model": model.stem,
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file; the starter model by default")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rounds = 2 if chosen.quick else 5
        report(measure(model_file(chosen.model), rounds, Path(folder)), chosen.json)


if __name__ == "__main__":
    main()
