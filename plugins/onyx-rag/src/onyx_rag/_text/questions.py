"""Whether a question needs code from a search, judged by its wording. Pure."""

import re

from onyx_rag._text.terms import subject_terms, terms

_CODE_NAME = re.compile(
    r"(?<=`)[^`\s]+(?=`)|\b[^\W\d]\w*(?:[a-z][A-Z]|_[^\W_]|\w\.[A-Za-z]\w)[\w.]*\b"
)
_ASKS = re.compile(
    r"\W*(?:(?:and|also|but|now|ok|okay|so|thanks)\W+)*"
    r"(?:where|which|who|how|what|when|why|find|show)\b",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"""\b(?: it|its|they|them|those|these|above|again|instead|too|same|previous|you\ (?:just|said)
        | this(?!\ (?:project|repo|repository|codebase|app|application|library|package)\b)
        | (?:the\ (?:first|second|third|last|other)|that)\ one
        | (?:about|did|do|does|explain|fix|for|in|is|like|make|of|on|to|was|will|with|would)\ that
        )\b | (?:^|[.,!?]\ )that\b | \bthat\W*$""",
    re.IGNORECASE | re.VERBOSE,
)


def stands_alone(question: str, known: str) -> bool:
    """False for small talk, and for a follow-up to `known`: the last exchange, or an attachment."""
    if not (subject := subject_terms(question)):
        return False
    if not known:
        return True
    asks = bool(_ASKS.match(question))
    has_new_name = any(name not in known for name in _CODE_NAME.findall(question))
    if _REFERS_BACK.search(question):
        return asks and has_new_name  # In "Rename it to `total`", the name is not there to find.
    new = subject - terms(known).keys()
    return has_new_name or len(new) >= max(len(subject) / 2, 1 if asks else 2)
