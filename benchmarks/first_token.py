"""The wait for the first token of a first question: from a shell, and typed into an open chat."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from _harness import Stopwatch, arguments, model_file, report, seconds_to_first_byte
from onyx_chat import Chat
from onyx_kernel import Onyx

QUESTIONS = {
    "readme": "What does @README.md say Onyx is?",
    "code": "How does the sandbox keep a command off the network?",
}
SECONDS_A_KEY = 0.15


def in_a_shell(python: str, project: Path, home: Path, model: Path) -> float:
    """The reply is cut short only to save time after the first token."""
    options = [f"-sonyxcode.ai.model={model}", "-sonyxcode.chat.maxTokens=16"]
    return seconds_to_first_byte(project, home, [*options, "ask", QUESTIONS["readme"]], python)


def in_a_chat(question: str, project: Path, home: Path, model: Path, *, prefill: bool) -> float:
    """From Enter. Typing starts as the chat opens."""
    settings = {
        "onyxcode.ai.model": str(model),
        "onyxcode.chat.maxTokens": 16,
        "onyxcode.chat.prefill": prefill,
    }
    with Onyx(project, home=home, host=(stopwatch := Stopwatch()), settings=settings) as onyx:
        chat = Chat(onyx)
        for typed in range(len(question) + 1):
            chat.prefill(question[:typed])
            time.sleep(SECONDS_A_KEY)
        started = time.perf_counter()
        chat.ask(question)
        return stopwatch.first_tokens[0] - started


def measure(model: Path, other: str | None, rounds: int, folder: Path) -> dict[str, object]:
    project = folder / "project"
    subprocess.run(["git", "clone", "-q", Path(__file__).parent.parent, project], check=True)
    times: dict[str, list[float]] = {}

    def home() -> Path:
        return Path(tempfile.mkdtemp(dir=folder))

    for _ in range(rounds):
        for side, python in (("shell", sys.executable), ("other", other)):
            if python:
                times.setdefault(side, []).append(in_a_shell(python, project, home(), model))
        for name, question in QUESTIONS.items():
            for side, prefill in ((f"chat_{name}", True), (f"chat_{name}_no_prefill", False)):
                waited = in_a_chat(question, project, home(), model, prefill=prefill)
                times.setdefault(side, []).append(waited)
    figures: dict[str, object] = {f"{side}_s": median(taken) for side, taken in times.items()}
    if other:
        figures["first_token_ratio"] = median(times["shell"]) / median(times["other"])
    return figures | {"model": model.stem}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file; the starter model by default")
    parser.add_argument("--other", help="the Python of another release, to compare with")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rounds = 1 if chosen.quick else 3
        report(measure(model_file(chosen.model), chosen.other, rounds, Path(folder)), chosen.json)


if __name__ == "__main__":
    main()
