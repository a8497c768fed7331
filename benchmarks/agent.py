"""The agent against Aider, on one model: tasks solved, valid tool calls and prompt tokens."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from _agent_sides import WINDOW, Attempt, with_aider, with_onyx
from _agent_tasks import TASKS, Task
from _harness import arguments, model_file, peer, report
from _llama_server import llama_server
from onyx_kernel import Confinement, Launch, Onyx

_TEST_SECONDS = 10
Side = Callable[[Task, Path], Attempt]


def lay_out(task: Task, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, text in task.files.items():
        (folder / name).write_text(text)
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost"]
    for command in (["init"], ["add", "."], [*author, "commit", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *command], cwd=folder, capture_output=True, check=True)


def passes(task: Task, folder: Path) -> bool:
    """The test runs code that a model wrote, so it is confined wherever there is a sandbox."""
    launch = Launch(
        [sys.executable, "-B", "-c", f"{task.test}\nprint('passed')"], "test", cwd=folder
    )
    with Onyx(folder, home=folder.parent / "judge", installed=["onyx-sandbox"]) as onyx:
        child = onyx.spawn(launch, confine=Confinement(network=False, writable=(), required=False))
        try:
            return child.communicate(timeout=_TEST_SECONDS)[0].split()[-1:] == [b"passed"]
        except subprocess.TimeoutExpired:
            return False


def measure(name: str, side: Side, tasks: list[Task], root: Path) -> dict[str, int]:
    solved, attempts = 0, []
    for task in tasks:
        lay_out(task, folder := root / name / task.name)
        if passes(task, folder):
            sys.exit(f"The test of {task.name} passes before any work.")
        attempts.append(side(task, folder))
        solved += (passed := passes(task, folder))
        print(f"{name}: {task.name}: {'solved' if passed else 'not solved'}", file=sys.stderr)
    figures = {"solved": solved, "prompt_tokens": sum(a.prompt_tokens for a in attempts)}
    if name == "onyx":
        figures["tool_calls"] = sum(a.calls for a in attempts)
        figures["valid_tool_calls"] = sum(a.valid_calls for a in attempts)
    return {f"{name}_{key}": value for key, value in figures.items()}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file; the starter model by default")
    names = [task.name for task in TASKS]
    parser.add_argument("--task", action="append", choices=names, help="only this one; repeatable")
    parser.add_argument(
        "--through-server",
        action="store_true",
        help="Onyx too asks llama-server, not its own engine; needs a model with a tool template",
    )
    options = parser.parse_args()
    aider = peer("aider", "Install it with `uv tool install aider-chat`.")
    model = model_file(options.model)
    chosen = options.task or (names[::5] if options.quick else names)
    tasks = [task for task in TASKS if task.name in chosen]
    with (
        tempfile.TemporaryDirectory() as scratch,
        llama_server(model, "--metrics", "-c", str(WINDOW), "-np", "1") as server,
    ):
        root = Path(scratch)
        settings: dict[str, object] = {
            "onyxcode.ai.model": str(model),
            "onyxcode.ai.contextSize": WINDOW,
        }
        if options.through_server:
            settings["onyxcode.ai.external.url"] = str(server.client.base_url)
        sides: dict[str, Side] = {
            "onyx": partial(with_onyx, home=root / "onyx-home", settings=settings),
            "aider": partial(
                with_aider, home=root / "aider-home", program=aider, server=server.client
            ),
        }
        figures: dict[str, object] = {"model": model.stem, "tasks": len(tasks)}
        for name, side in sides.items():
            figures |= measure(name, side, tasks, root)
    report(figures, options.json)


if __name__ == "__main__":
    main()
