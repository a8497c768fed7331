import pytest

from onyx_rag._text.terms import asked_terms, subject_terms, terms, words


@pytest.mark.parametrize("name", ["parse_headers", "ParseHeader", "PARSE_HEADER", "parse-header"])
def test_a_name_has_the_same_terms_however_it_is_written(name):
    assert terms(name) == terms("parseHeader")


def test_abbreviations_and_digits_are_words():
    assert words("parseHTTPHeader2(URLs, größe)") == [
        "parse",
        "http",
        "header",
        "2",
        "urls",
        "größe",
    ]


@pytest.mark.parametrize(
    ("asked", "code"), [("dupe filter", "dupefilters"), ("用户", "验证用户密码")]
)
def test_a_question_finds_words_that_were_run_together(asked, code):
    assert asked_terms(asked).keys() & terms(code).keys()


@pytest.mark.parametrize(
    "text", ["Hi!", "Thanks, that worked", "How are you?", "Explain this", "?"]
)
def test_small_talk_has_no_subject(text):
    assert not subject_terms(text)
