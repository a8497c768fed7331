"""What a command line is made of. Each part is judged by itself."""

from attrs import frozen


@frozen
class Word:
    """One argument, without its quotes. If bash would expand it, `text` is as it was written."""

    text: str
    is_literal: bool = True


@frozen
class Command:
    words: tuple[Word, ...]
    assignments: tuple[Word, ...] = ()
    only_wraps: bool = False
    """It does nothing but run a command that is a part of its own, so it needs no allow rule."""

    def __str__(self) -> str:
        return " ".join(word.text for word in (*self.assignments, *self.words))

    @property
    def program(self) -> str:
        """Its name, whatever folder it is in."""
        return self.words[0].text.rpartition("/")[2].lower() if self.words else ""

    @property
    def is_installed(self) -> bool:
        """False for `./git`, which may be anything."""
        folder, slash, _ = self.words[0].text.rpartition("/") if self.words else ("", "", "")
        return not slash or folder in ("/bin", "/usr/bin", "/usr/local/bin")


@frozen
class Redirection:
    target: str
    writes: bool


@frozen
class Doubt:
    """Something whose meaning cannot be told without running it."""

    about: str


Part = Command | Redirection | Doubt
