import base64
import textwrap
from random import Random
from string import ascii_letters, digits

import pytest

from onyx_airgap._sanitizer import settings
from onyx_airgap._sanitizer.guard import Sanitizer
from onyx_kernel import hookimpl


class Guarding:
    """The sanitizer without the rest of its plugin. It keeps the events."""

    def __init__(self):
        self.events = []

    @hookimpl
    def register_settings(self):
        return settings.ALL

    @hookimpl
    def register_services(self, onyx):
        return {Sanitizer: lambda: Sanitizer(onyx)}

    @hookimpl
    def guard_prompt(self, onyx, prompt):
        return onyx.get(Sanitizer).guard(prompt)

    @hookimpl
    def on_event(self, event):
        if event.kind == "redaction":
            self.events.append((event.name, event.outcome, event.count))


@pytest.fixture
def guarding():
    return Guarding()


@pytest.fixture
def drawn():
    """Draws random text, so that no test file holds anything like a credential."""
    random = Random(7)
    return lambda length, alphabet=ascii_letters + digits: "".join(
        random.choices(alphabet, k=length)
    )


@pytest.fixture
def pem():
    def lines(label="RSA PRIVATE KEY"):
        rows = textwrap.wrap(base64.b64encode(Random(3).randbytes(298)).decode(), 64)
        return [f"-----BEGIN {label}-----", *rows, f"-----END {label}-----"]

    return lines
