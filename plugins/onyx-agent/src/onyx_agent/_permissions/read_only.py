"""The commands that run without a rule.

Options are listed, not excluded, since many write a file, run a program or read more than is
named. Nothing here recurses into folders or prints a file from git's history.
"""

import re

from onyx_agent._permissions.parts import Command

_MOST_WORDS = 32
_OPTIONS = {
    "cat": "-[AbEnsT]+",
    "cd": "",
    "cut": "-[bcdf].*|-s",
    "false": "",
    "grep": r"-[cEFhHiIlLnoqsvwx]+|-[ABCm]\d*",
    "head": r"-[cn]?\d+|-[cnqv]",
    "ls": "-[1AadFhlprSt]+",
    "pwd": "-[LP]",
    "sort": "-[fhnruV]+|-k[0-9,.nr]*",
    "tail": r"-[cn]?\+?\d+|-[cnqv]",
    "test": "-[defnsz]",
    "true": "",
    "wc": "-[clLmw]+",
    "git branch": "-[arv]+|--(all|list|remotes|show-current)",
    "git log": r"-n?\d+|-n|--(all|decorate|graph|no-merges|oneline|reverse|)"
    "|--(author|date|format|grep|max-count|pretty|since|until)=.*",
    "git rev-parse": "--(abbrev-ref|short|show-toplevel|verify)",
    "git status": "-[bs]+|--(branch|porcelain|short)",
}
_HARMLESS_VARIABLE = re.compile(
    r"(CI|NO_COLOR|FORCE_COLOR|LANG|LC_ALL|TZ|NODE_ENV|RUST_BACKTRACE|[a-z][a-z0-9]*)="
)


def sets_nothing_risky(command: Command) -> bool:
    """`PATH`, `GIT_PAGER` and countless others would change what an allowed command runs."""
    return all(_HARMLESS_VARIABLE.match(word.text) for word in command.assignments)


def paths_read_by(command: Command) -> list[str] | None:
    """Every argument that may be a path, or `None` if the command may do more than read them."""
    if not (command.is_installed and sets_nothing_risky(command)):
        return None
    if not command.words:
        return []
    if len(command.words) > _MOST_WORDS or not all(word.is_literal for word in command.words):
        return None
    name, *arguments = (word.text for word in command.words)
    name = name.rpartition("/")[2]
    if name == "git" and arguments:
        name += " " + arguments.pop(0)
    elif " " in name:
        return None
    options = [text for text in arguments if text.startswith("-")]
    operands = [text for text in arguments if not text.startswith("-")]
    if name not in _OPTIONS or not all(re.fullmatch(_OPTIONS[name], text) for text in options):
        return None
    if (name == "git branch" and operands) or (name == "cd" and len(operands) != 1):
        return None
    return arguments  # After an operand, some systems take `-n` for a file.
