"""Raw prompts, roles and speculation, on a real model."""

import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import gguf
import psutil
import pytest
from attrs import evolve

from onyx_kernel import Control, Host, NoModel, OnyxError, Prompt, RawPrompt, Sampling
from onyx_kernel.testing import Scratch
from onyx_models._engine.launch import options_for
from onyx_models._engine.loader import load_model
from onyx_models._engine.slot import Slot
from onyx_models._engine.speculation.draft_model import Drafter
from onyx_models._engine.vocabulary import Vocabulary
from onyx_models._local import LocalModels

SMALL = {"contextSize": 1024, "threads": 1, "promptCacheMB": 0}
COLOURS = "RED = 1\nGREEN = 2\nBLUE = 3\nYELLOW = "
REGION = "def area(width, height):\n    size = width * height\n    print(size)\n    return size\n"


@pytest.fixture(scope="module")
def onyx(real_model, tmp_path_factory):
    chosen = {"model": str(real_model), "nextEditModel": str(real_model), **SMALL}
    with Scratch(tmp_path_factory.mktemp("raw"), ["onyx-models"]) as scratch:
        scratch.backend = None
        yield scratch.open(settings={f"onyxcode.ai.{k}": v for k, v in chosen.items()})


def begin(onyx, *parts, max_tokens=8, **options):
    return onyx.complete(RawPrompt(parts, onyx.new_turn(), max_tokens=max_tokens, **options))


def complete(onyx, *parts, **options):
    return begin(onyx, *parts, **options).read()


def story(onyx):
    sampling = Sampling(max_tokens=40, temperature=0)
    return onyx.generate(Prompt("Tell a long story.", onyx.new_turn(), sampling=sampling))


@pytest.fixture
def engines():
    """Counts the engines that this test has started, and that still run."""

    def running():
        children = psutil.Process().children(recursive=True)
        alive = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
        return {child.pid for child in alive if child.cmdline()[1:2] == ["-P"]}

    before = running()
    return lambda: len(running() - before)


@pytest.fixture
def edited_model(real_model, tmp_path):
    """A copy in which `<repo_name>` has another spelling, and is no longer a control token."""
    path = shutil.copy(real_model, tmp_path / "edited.gguf")
    with open(path, "r+b") as file:
        header = file.read(4 << 20)
        file.seek(header.index(b"<repo_name>"))
        file.write(b"<[my-mark]>")
        key = b"tokenizer.ggml.token_type"
        file.seek(header.index(key) + len(key) + 16 + 3 * 4)
        file.write(int(gguf.TokenType.USER_DEFINED).to_bytes(4, "little"))
    yield str(path)
    path.unlink()


@pytest.mark.parametrize(
    ("typed", "rest"),
    [
        (COLOURS, "4"),
        ("def add(a, b):\n    ", "return a + b"),
        ("def add(a, b):\n    retur", "n a + b"),
        ("import numpy as np\nimport pandas as pd\nimport matplotl", "ib.pyplot as plt"),
    ],
)
def test_a_prompt_that_stops_inside_a_token_is_continued_from_there(onyx, typed, rest):
    done = complete(onyx, typed, stop=("\n",))
    assert (done.text, done.finish_reason) == (rest, "stop")


def test_only_a_marker_that_the_model_has_becomes_a_control_token(onyx):
    def size(part):
        return complete(onyx, "a", part, Control("<|im_end|>"), max_tokens=0).tokens_in

    assert "<|im_start|>" in onyx.model(onyx.new_turn(), "completion").controls
    assert size(Control("<|im_start|>")) == 3
    assert size("<|im_start|>") > 6
    assert size(Control("<|unheard_of|>")) == size("<|unheard_of|>")


def test_text_never_becomes_a_marker_that_the_file_does_not_call_a_control(local, edited_model):
    onyx, end = local(edited_model, **SMALL), Control("<|im_end|>")
    assert complete(onyx, Control("<[my-mark]>"), end, max_tokens=0).tokens_in == 2
    assert complete(onyx, "<[my-mark]>", end, max_tokens=0).tokens_in > 4


def test_a_control_token_ends_the_reply_unless_it_was_asked_for(onyx):
    start, end = Control("<|im_start|>"), Control("<|im_end|>")
    parts = (start, "user\nSay hello.", end, "\n", start, "assistant\n")
    plain = complete(onyx, *parts, max_tokens=60)
    marked = complete(onyx, *parts, max_tokens=60, markers=("<|im_end|>",))
    assert (plain.finish_reason, "<" in plain.text) == ("stop", False)
    assert marked.text.startswith(plain.text + "<|im_end|>")


def test_a_prompt_beyond_the_window_is_refused_whole(onyx):
    with pytest.raises(OnyxError, match="does not suit a window of 1,024"):
        complete(onyx, "1" * 2000)


def test_what_warming_read_outlasts_a_chat_reply_that_is_under_way(onyx):
    alone = story(onyx).read().text
    warmed = complete(onyx, REGION + COLOURS, max_tokens=0)
    with story(onyx) as chat:
        next(iter(chat))
        done = complete(onyx, REGION + COLOURS, max_tokens=1)
        assert (done.text, done.tokens_cached) == ("4", warmed.tokens_in - 1)
        assert chat.read().text == alone


def test_what_was_read_before_a_cancellation_is_kept(onyx):
    with begin(onyx, "# Shapes\n" + REGION * 3, max_tokens=500) as reply:
        next(iter(reply))
    again = complete(onyx, "# Shapes\n" + REGION * 3, max_tokens=1)
    assert again.tokens_cached == again.tokens_in - 1


def test_going_back_to_an_earlier_place_reads_nothing_again_and_says_the_same(onyx):
    places = [f"# {name}\n{REGION * 3}{COLOURS}" for name in ("here", "there", "here")]
    first, other, again = (complete(onyx, place) for place in places)
    assert other.tokens_cached < 4
    assert (again.text, again.tokens_cached) == (first.text, again.tokens_in - 1)


def test_a_completion_overtakes_a_chat_prompt_that_is_being_read(onyx):
    finished = []

    class Typist(Host):
        @contextmanager
        def progress(self, label):
            typing.start()
            yield lambda done, total: None

    typing = threading.Thread(target=lambda: finished.append(complete(onyx, COLOURS, max_tokens=1)))
    onyx.model(onyx.new_turn())
    turn = evolve(onyx.new_turn(), host=Typist())
    chat = onyx.generate(Prompt(REGION * 20, turn, sampling=Sampling(max_tokens=1))).read()
    assert [done.text for done in finished] == ["4"]
    assert chat.tokens_out == 1


def test_roles_that_name_one_file_share_an_engine(local, engines, real_model, tmp_path):
    (link := tmp_path / "link.gguf").symlink_to(real_model)
    onyx = local(nextEditModel=str(link), **SMALL)
    for role in ("chat", "completion", "nextEdit"):
        assert onyx.count_tokens("Hello world", onyx.new_turn(), role) == 2
    assert engines() == 1


def test_two_models_take_turns_and_both_finish(local, engines, edited_model):
    onyx = local(completionModel=edited_model, **SMALL)
    assert onyx.model(onyx.new_turn(), "completion").name == "edited"
    with story(onyx) as chat:
        next(iter(chat))
        unread = iter(begin(onyx, COLOURS))
        assert next(unread) == "4"
        assert chat.read().finish_reason == "length"
    assert engines() == 1


def test_next_edits_have_no_model_until_one_is_named(local, engines):
    with pytest.raises(NoModel):
        complete(local(), "x", role="nextEdit")
    assert not engines()


def test_an_idle_model_is_unloaded_and_comes_back(local, engines):
    onyx = local(idleUnloadMinutes=0.005, **SMALL)
    assert complete(onyx, COLOURS, max_tokens=1).text == "4"
    deadline = time.monotonic() + 30
    while engines() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not engines()
    assert complete(onyx, COLOURS, max_tokens=1).text == "4"


def test_a_stand_in_chats_alone_and_then_the_usual_model_returns(local, engines, edited_model):
    onyx = local(**SMALL)
    usual = onyx.model(onyx.new_turn())
    with onyx.get(LocalModels).chatting_with(Path(edited_model)):
        assert (onyx.model(onyx.new_turn()).name, engines()) == ("edited", 1)
    assert (onyx.model(onyx.new_turn()), engines()) == (usual, 1)


@pytest.mark.parametrize("cause", ["vocabulary differs", "no model file"])
def test_an_unusable_draft_model_is_declined_with_a_notice(
    scratch, local, real_model, tmp_path, cause
):
    draft = tmp_path / "draft.gguf"
    if cause == "vocabulary differs":
        with open(shutil.copy(real_model, draft), "r+b") as file:
            file.seek(file.read(4 << 20).index(b"\x06" + bytes(7) + b"import") + 8)
            file.write(b"imqort")
    assert complete(local(draftModel=str(draft), **SMALL), COLOURS, max_tokens=1).text == "4"
    draft.unlink(missing_ok=True)
    (notice,) = scratch.host.notices
    assert "draft model" in notice
    assert cause in notice


@pytest.fixture(scope="module")
def write(onyx, real_model):
    """Writes greedily in this process, and returns the tokens and how many batches they took."""
    options = options_for(onyx, real_model) | {"threads": 1}  # More would pin this process.
    vocabulary = Vocabulary(model := load_model(options | {"gpu_layers": 0}))

    def write(text, expected="", draft=False, **changes):
        slot = Slot(model, model if draft else None, vocabulary, options | changes, "nextEdit")
        batches, extend = [], slot.sequence.extend
        slot.sequence.extend = lambda *tokens, **how: batches.append(extend(*tokens, **how))
        prompt = vocabulary.encode(text)
        if guesser := slot.guesser(prompt, expected):
            note = guesser.costs.note  # No clock may sway the test.
            guesser.costs.note = lambda size, seconds: note(size, 1 + size / 10)
        tokens = slot.write(prompt, 24, slot.sequence.likeliest, guesser, lambda: False)
        return b"".join(vocabulary.decode(t) for t in tokens if t is not None), len(batches)

    return write


def test_copying_from_the_prompt_gives_the_same_tokens_in_fewer_batches(write):
    text = REGION * 4 + "def area(width,"
    (plain, singly), (copied, batches) = write(text, speculation=False), write(text)
    assert (copied, singly) == (plain, 24)
    assert batches < 12


def test_an_expectation_changes_only_the_number_of_batches(write):
    text = "def fibonacci(n):"
    plain, _ = write(text, speculation=False)
    (right, few), (wrong, many) = write(text, plain.decode()), write(text, REGION)
    assert right == wrong == plain
    assert few < 8 < many


def test_a_quick_draft_model_gives_the_same_tokens_in_fewer_batches(write, monkeypatch):
    monkeypatch.setattr(Drafter, "seconds_a_guess", lambda *_: 0)
    monkeypatch.setattr(Drafter, "seconds_to_catch_up", lambda *_: 0)
    text = "The three primary colours are"
    (plain, _), (drafted, batches) = write(text, speculation=False), write(text, draft=True)
    assert drafted == plain
    assert 24 / 9 <= batches < 12


def test_sentencepiece_adds_no_space_to_the_pieces_of_a_prompt(slot_of):
    vocabulary = slot_of("full")().vocabulary
    parts = ["<PRE>", " a ", "<SUF>", "b ", "<MID>", "c"]
    tokens = vocabulary.encode_raw([(part, part.startswith("<")) for part in parts])
    assert [vocabulary.decode(token) for token in tokens] == [
        b"",
        b"",
        b" ",
        b"a",
        b"",
        b"b",
        b"",
        b"c",
    ]


def test_a_reply_ends_between_words_where_the_model_is_unsure(onyx):
    whole = complete(onyx, "My aunt once said that", max_tokens=16).text
    cut = complete(onyx, "My aunt once said that", max_tokens=16, min_confidence=0.05)
    assert cut.finish_reason == "unsure"
    assert cut.text.strip()
    assert whole.startswith(cut.text)
    assert not whole[len(cut.text) - 1 : len(cut.text) + 1].isalpha()


def test_a_draft_ends_with_its_line(onyx):
    assert complete(onyx, COLOURS, is_draft=True, min_confidence=0.05).text == "4\n"


def test_a_draft_that_starts_inside_an_earlier_one_gives_what_a_fresh_reply_would(onyx):
    line = "import os\nimport sys\n\ndef main():\n    for name in os.listdir(sys.argv[1]):"
    for end in range(len(line) - 24, len(line), 5):
        draft = complete(onyx, line[:end], is_draft=True, max_tokens=3)
        assert complete(onyx, line[:end], max_tokens=3).text.startswith(draft.text)
    again = complete(onyx, line[:end], is_draft=True, max_tokens=3)
    assert (again.text, again.tokens_cached) == (draft.text, again.tokens_in)
