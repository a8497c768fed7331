import json
import shutil
from pathlib import Path

import click
import pytest

from onyx_chat import Chat, events
from onyx_kernel import Context, OnyxError, Verdict, hookimpl
from onyx_kernel.testing import ScriptedBackend
from onyx_models._compare import lineup, results
from onyx_models._compare.command import compare as command

ABC = ["--model=a", "--model=b", "--model=c"]


class Engines:
    """Stands in for the engine's processes, and records when each is in memory."""

    def __init__(self):
        self.loaded, self.most_loaded, self.asked, self.replies = [], 0, {}, {}

    def __call__(self, onyx, options, turn, role):
        name, engines = Path(options["path"]).stem, self

        class Engine(ScriptedBackend):
            idle_seconds = 0

            def claim(self):
                return True

            def serves(self, wanted):
                return wanted == options

            def close(self):
                engines.loaded.remove(name)

            def stream(self, request):
                engines.asked[name] = request.messages
                self.replies = [engines.replies.get(name, f"{name} answers")]
                return super().stream(request)

        self.loaded.append(name)
        self.most_loaded = max(self.most_loaded, len(self.loaded))
        return Engine()


@pytest.fixture
def engines(scratch, monkeypatch, write_gguf, models):
    scratch.installed, scratch.backend = ["onyx-models", "onyx-chat", "onyx-external"], None
    for name in "abc":
        write_gguf(scratch.home / f"models/{name}.gguf")
    models("use", "b")
    monkeypatch.setattr("onyx_models._engine.backend.LocalBackend", engines := Engines())
    return engines


def test_one_context_goes_to_one_model_at_a_time_the_active_one_first(scratch, engines):
    class Counting:
        calls = 0

        @hookimpl
        def on_prompt(self, prompt):
            self.calls += 1
            prompt.context.append(Context("Pass", f"number {self.calls}"))

    scratch.write({"x.py": "x = 41\n"})
    result = scratch.run("compare", "--json", *ABC, "Explain @x.py", plugins=[Counting()])
    rows = json.loads(result.stdout)
    assert [(row["label"], row["text"]) for row in rows] == [
        (name.upper(), f"{name} answers") for name in "abc"
    ]
    assert ([*engines.asked], engines.most_loaded) == (["b", "a", "c"], 1)
    assert engines.asked["a"] == engines.asked["b"] == engines.asked["c"]
    assert all(text in engines.asked["c"][-1].text for text in ("x = 41", "number 1"))
    assert scratch.run("sessions", "list", "--json").stdout.strip() == "[]"


def test_a_kept_answer_joins_the_chat_and_its_code_is_staged(scratch, engines):
    engines.replies["c"] = "```python:new.py\nn = 1\n```"
    typed = f"Earlier\n/compare --keep=c {' '.join(ABC)} Write it\n/keep\nLater\n"
    scratch.run("chat", stdin=typed)
    assert (scratch.root / "new.py").read_text() == "n = 1\n"
    assert engines.asked["a"][1].text == "Earlier"
    said = [message.text for message in engines.asked["b"][1:]]
    assert said[:4] == ["Earlier", "b answers", "Write it", engines.replies["c"]]


@pytest.mark.parametrize("fault", [OnyxError("It crashed."), KeyboardInterrupt()])
def test_the_active_model_is_back_after_a_failure_or_ctrl_c(scratch, engines, fault):
    engines.replies["a"] = fault
    before, onyx = (scratch.home / "settings.json").stat(), scratch.open()
    with pytest.raises((OnyxError, click.Abort)):
        command.main([*ABC, "Hello"], obj=onyx, standalone_mode=False)
    assert ("c" in engines.asked) == isinstance(fault, OnyxError)
    onyx.model(onyx.new_turn())
    assert engines.loaded == ["b"]
    assert (scratch.home / "settings.json").stat().st_mtime_ns == before.st_mtime_ns


def test_the_set_is_picked_remembered_and_a_model_made_active(scratch, engines):
    scratch.host.answers = ["c", "a", lineup.ENOUGH]
    command.main([], obj=(onyx := scratch.open()), standalone_mode=False)
    assert engines.asked == {}
    scratch.host.answers = ["c and a", results.ACTIVATE, "Model A (c)", results.DONE]
    command.main(["Hello"], obj=onyx, standalone_mode=False)
    assert [*engines.asked] == ["c", "a"]
    assert onyx.settings.get("onyxcode.ai.model") == "c"
    assert "answers" not in "".join(scratch.host.shown)
    assert "a answers" in scratch.run("compare", "Hello").stdout


def test_local_models_answer_even_while_a_server_is_set(scratch, engines, hub):
    result = scratch.run(f"-sonyxcode.ai.external.url={hub.url}", "compare", *ABC, "Hello")
    assert (result.exit_code, [*engines.asked], hub.requests) == (0, ["a", "b", "c"], [])


def test_a_secret_reaches_none_of_the_models(scratch, engines):
    scratch.installed += ["onyx-airgap", "onyx-sandbox"]
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    assert scratch.run("compare", *ABC, f"Is {secret} valid?").exit_code == 0
    assert len(engines.asked) == 3
    assert secret not in repr(engines.asked)


def test_comparing_is_a_gated_feature(scratch, engines):
    class Gate:
        @hookimpl
        def allows_feature(self, feature):
            return Verdict("deny", f"{feature} needs Pro")

    result = scratch.run("compare", *ABC, "Hello", plugins=[Gate()])
    assert (result.exit_code, engines.asked) == (3, {})
    assert "compare needs Pro" in result.stderr


@pytest.mark.parametrize("options", [[], ABC[:1], ABC[:1] * 2, [*ABC, "--keep=d"]])
def test_a_wrong_set_is_wrong_usage(scratch, engines, options):
    with pytest.raises(click.UsageError):
        command.main([*options, "Hello"], obj=scratch.open(), standalone_mode=False)


def test_without_chat_the_plugin_is_named(scratch, engines):
    scratch.installed.remove("onyx-chat")
    assert "onyx-chat" in scratch.run("compare", *ABC, "Hello").stderr


def test_real_models_answer_and_a_broken_one_costs_only_itself(scratch, real_model, write_gguf):
    scratch.installed, scratch.backend = ["onyx-models", "onyx-chat"], None
    paths = [real_model, write_gguf(scratch.root / "broken.gguf"), scratch.root / "twin.gguf"]
    shutil.copy(real_model, paths[2])
    settings = ["-sonyxcode.chat.maxTokens=8", "-sonyxcode.chat.temperature=0"]
    result = scratch.run(*settings, "compare", "--json", *(f"-m{p}" for p in paths), "Hello")
    first, broken, twin = json.loads(result.stdout)
    assert result.exit_code == 1
    assert "broken.gguf" in broken["error"]
    assert first["text"] == twin["text"] != ""
    assert twin["tokens_per_second"] > 0


def test_a_front_end_that_folds_answers_gets_buttons_for_each(scratch, engines):
    presented, answers = {}, iter(["Make model A active", "Keep answer C"])

    def draw(event):
        if isinstance(event, events.Candidate):
            presented[event.text] = event.options
            return True
        return next(answers) if isinstance(event, events.Question) else None

    chat = Chat(onyx := scratch.open(), on_event=draw)
    chat.run(["compare", *ABC, "Hello"])
    assert presented["c answers"] == ("Keep answer C", "Make model C active")
    assert onyx.settings.get("onyxcode.ai.model") == "a"
    assert [message.text for message in chat.conversation.transcript()] == ["Hello", "c answers"]
