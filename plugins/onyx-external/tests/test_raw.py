import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_external._raw import restored, text_of
from onyx_kernel import Control, NoModel, RawPrompt

RAW = "/v1/completions"
FRAGMENTS = st.sampled_from(["<|im_end|>", "</s>", "<mark>", "<[x]>", "<", "|>", "a", " ", "\n"])


@given(st.lists(FRAGMENTS).map("".join))
def test_a_users_text_holds_no_control_spelling_and_a_copy_of_it_comes_back_whole(text):
    prompt = RawPrompt((text, Control("<mark>")), None)
    sent = text_of(prompt).removesuffix("<mark>")
    assert not any(spelling in sent for spelling in ("<|im_end|>", "</s>", "<mark>", "<[x]>"))
    assert "".join(restored(prompt, sent)) == text


@pytest.fixture
def server(server):
    chunks = ({"choices": [{"text": text}]} for text in (" one", " two;", " three"))
    server.routes[RAW] = server.events(*chunks, "[DONE]")
    return server


def test_a_server_gets_four_stops_and_the_rest_still_apply(server, connect):
    onyx = connect(server.url)
    prompt = RawPrompt(("x = ",), onyx.new_turn(), stop=tuple("1234;"))
    assert onyx.complete(prompt).read().text == "one two"
    assert [(sent["prompt"], sent["stop"]) for sent in server.sent(RAW)] == [("x =", [*"1234"])]


def test_each_role_asks_its_own_model_and_completion_falls_back_to_the_chat_model(server, connect):
    onyx = connect(server.url, nextEditModel="zeta")
    for role in ("completion", "nextEdit"):
        onyx.complete(RawPrompt(("x",), onyx.new_turn(), role=role)).read()
    assert [sent["model"] for sent in server.sent(RAW)] == ["tiny", "zeta"]


def test_with_no_next_edit_model_the_server_is_not_contacted(server, connect):
    onyx = connect(server.url)
    with pytest.raises(NoModel):
        onyx.model(onyx.new_turn(), "nextEdit")
    assert not server.requests


def test_an_unknown_server_is_not_asked_to_warm_its_cache(server, connect):
    onyx = connect(server.url)
    assert onyx.complete(RawPrompt(("x",), onyx.new_turn(), max_tokens=0)).read().text == ""
    assert not server.sent(RAW)
