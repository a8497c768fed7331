"""What a message asks for, told from its words. A light model cannot be trusted to tell. Pure."""

import re

_CHANGES = (
    "add|append|bump|change|convert|correct|create|delete|edit|fix|generate|implement|improve"
    "|insert|make|modify|move|refactor|remove|rename|replace|rewrite|set|turn|update|use|write"
)
_ASKS = (
    "what|which|where|when|who|whose|why|how|is|are|was|were|does|do|did|can|could|would|should"
    "|will|has|have|explain|describe|summari[sz]e|tell me|show me|list|review|compare"
)
_LEAD_IN = r"(?:(?:please|now|then|also|and|so|ok|okay|just|in \S+),? )*"
_POLITELY = r"(?:(?:can|could|would|will) (?:you|we)|how about (?:you|we)|why not|let's) "
_ORDER = re.compile(rf"{_LEAD_IN}(?:{_POLITELY})?{_LEAD_IN}(?:{_CHANGES})\b")
_QUESTION = re.compile(rf"{_LEAD_IN}(?:{_ASKS})(?:'s)?\b")
_FORBIDS = re.compile(
    r"\b(?:don'?t|do not|without) (?:chang|edit|modif|touch)\w*"
    r" (?:any(?:thing| \w+)|it|the \w+)\W*$"
)
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\n")  # noqa: RUF001
_CLAUSE_END = re.compile(r", (?:and|then|so) |; | and then ")
_RUNS = re.compile(r"\b(?:run|execute|install|commit|build|move|delete the file)\b")
_FILE_NAME = re.compile(r"(?<![\w@./-])[\w./-]*[\w-]\.[A-Za-z]\w{0,9}(?![\w(/])")
_SMALL_TALK = re.compile(
    r"(?:(?:hello|hi|hey|good (?:morning|afternoon|evening)|thanks|thank you|cheers|bye|goodbye"
    r"|how are you|who are you|what can you do)(?: there| onyx| a lot| very much)?\W*)+"
)
_HOW_TO = re.compile(
    r"how (?:(?:do|can|would|should) (?:i|you|we)|to)\b|what(?:'s| is) (?:an? |the diff)"
)
_OF_THE_PROJECT = re.compile(r"\b(?:this|these|here|our|my|project|repo\w*)\b|[`_/(]|[a-z][A-Z]")
_MOST_CHARACTERS = 4000


def is_question(message: str) -> bool:
    """Whether it wants an answer, and no change. "Could you fix it?" is no question."""
    sentences = _sentences(message)
    if _is_small_talk(message) or any(
        _FORBIDS.match(_CLAUSE_END.split(text)[-1]) for text in sentences
    ):
        return True
    if is_order(message):
        return False
    asks = (text for text in sentences if not text.startswith("do "))
    return any(map(_QUESTION.match, asks)) or any(text[-1] in "?？" for text in sentences)  # noqa: RUF001


def is_order(message: str) -> bool:
    """Whether it plainly asks for a change."""
    clauses = (clause for text in _sentences(message) for clause in _CLAUSE_END.split(text))
    return any(map(_ORDER.match, clauses))


def is_general(message: str) -> bool:
    """Whether it is small talk, or a how-to question that points to nothing in the project."""
    is_how_to = _HOW_TO.match(_prose(message).strip())
    points = _OF_THE_PROJECT.search(message[:_MOST_CHARACTERS]) or file_names(message)
    return _is_small_talk(message) or bool(is_how_to and not points)


def needs_tools(message: str) -> bool:
    """Whether it asks for more than new text in a file."""
    return bool(_RUNS.search(_prose(message)))


def file_names(message: str) -> list[str]:
    """The words that look like a file's name, apart from `@` mentions."""
    return list(dict.fromkeys(_FILE_NAME.findall(message[:_MOST_CHARACTERS])))


def _is_small_talk(message: str) -> bool:
    return bool(_SMALL_TALK.fullmatch(_prose(message).strip()))


def _sentences(message: str) -> list[str]:
    return [text.strip() for text in _SENTENCE_END.split(_prose(message)) if text.strip()]


def _prose(message: str) -> str:
    text = re.sub(r"```.*?(?:```|\Z)", "\n", message[:_MOST_CHARACTERS], flags=re.DOTALL)
    return text.lower().replace("’", "'")  # noqa: RUF001
