"""Whether a question needs code from a search, judged by its wording. Pure."""

import re
from enum import Enum, auto

from onyx_rag._text.terms import subject_terms, terms

_CODE_NAME = re.compile(
    r"(?<=`)[^`\s]+(?=`)|\b\w+(?=\(\))|\b[^\W\d]\w*(?:[a-z][A-Z]|_[^\W_]|\w\.[A-Za-z]\w)[\w.]*\b"
)
_ASKS = re.compile(
    r"\W*(?:(?:and|also|but|now|ok|okay|so|thanks)\W+)*"
    r"(?:where|which|who|how|what|when|why|find)\b",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"""\b(?: it|its|they|them|those|these|above|again|instead|too|same|previous|as\ well
        | (?:the|your)\ last | you\ (?:just|said)
        | (?<!-)this(?!\ (?:project|repo|repository|codebase|app|application|library|package)\b)
        | (?:the\ (?:first|second|third|last|other)|that)\ one
        | (?:about|did|do|does|explain|fix|for|in|is|like|make|of|on|to|was|will|with|would)\ that
        )\b | ^no\b[,.!] | ^(?:what|how)\ about\b | (?:^|[.,!?]\ )that\b | \bthat\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
_GOES_ON = re.compile(r"(?:also|and|but|now|then)\b", re.IGNORECASE)
_GENERAL = re.compile(
    r"""\b(?: (?:in|on)\ (?:python|javascript|typescript|java|go|rust|c|ruby|php|bash|css|sql
                           |linux|macos|windows)\b(?![-./]\w)
        | difference\ between | best\ practices? | should\ i | are\ you
        )\b | ^(?:what(?:\ is|'s)|write|give\ me|tell\ me|recommend)\ an?\ | ^translate\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ABOUT_THE_PROJECT = re.compile(
    r"\b(?:where|our|(?:this|the|my) (?:project|repo|repository|codebase|app))\b", re.IGNORECASE
)
_ORDER = re.compile(
    r"(?:please )?(?:add|allow|change|fix|implement|improve|make|remove|support|update)\b",
    re.IGNORECASE,
)
_WORDS_OF_A_NEW_TASK = 4


class Need(Enum):
    """How much a question seems to need code. The less it does, the better a match must be."""

    NONE = auto()
    UNLIKELY = auto()
    LIKELY = auto()
    SURE = auto()


def need_of(question: str, known: str) -> Need:
    """`known` is what a follow-up would be about: the last exchange, and any attachments."""
    if not (subject := subject_terms(question)):
        return Need.NONE
    asks = bool(_ASKS.match(question))
    has_new_name = any(name not in known for name in code_names(question))
    if known and _refers_back(question):
        # In "Rename it to `total`", the name is not there to find.
        return Need.LIKELY if asks and has_new_name else Need.NONE
    if _ABOUT_THE_PROJECT.search(question):
        return Need.SURE
    new = subject - terms(known).keys()
    if not has_new_name and len(new) < len(subject) / 2:
        return Need.NONE
    is_slight = known and not has_new_name and len(new) < (2 if asks else _WORDS_OF_A_NEW_TASK)
    if is_slight and _GOES_ON.match(question):
        return Need.NONE
    if is_slight or _GENERAL.search(question):
        return Need.UNLIKELY
    return Need.SURE if has_new_name or _ORDER.match(question) else Need.LIKELY


def _refers_back(question: str) -> bool:
    """After a name, or a first paragraph, "it" most likely stands for something there."""
    opening = question.strip().partition("\n\n")[0]
    name = _CODE_NAME.search(opening)
    return bool(_REFERS_BACK.search(opening[: name.start() + 1] if name else opening))


def code_names(question: str) -> list[str]:
    """Words in backticks, and those spelt as only code is: `snake_case`, `camelCase` or `a.py`."""
    return _CODE_NAME.findall(question)
