"""Takes the user to a login page."""

from contextlib import suppress

from onyx_kernel import Host, Launch, Onyx, OnyxError

# In a session of its own, or a browser that this starts would be killed when Onyx closes.
_OPEN = """
import subprocess as s, sys
s.Popen([sys.executable, "-I", "-m", "webbrowser", "-t", sys.argv[1]],
        stdin=s.DEVNULL, stdout=s.DEVNULL, stderr=s.DEVNULL, start_new_session=True)
"""


def open_login_page(onyx: Onyx, host: Host, name: str, url: str) -> None:
    host.notify(f"To log in to {name}, open {url} if your browser does not.")
    with suppress(OnyxError):  # The user has the address.
        onyx.spawn(Launch([onyx.python, "-I", "-c", _OPEN, url], "mcp login"))
