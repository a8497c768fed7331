import socket

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Message
from aiosmtpd.smtp import AuthResult

from onyx_kernel import Connection, OnyxError, Refused, Verdict, hookimpl
from onyx_license._issuer.mail import Letter, Mailer

LETTER = Letter("buyer@example.com", "Subject", "Body")


class Inbox(Message):
    def __init__(self):
        super().__init__()
        self.messages, self.logins = [], []

    def handle_message(self, message):
        self.messages.append(message)

    def log_in(self, server, session, envelope, mechanism, credentials):
        self.logins.append(tuple(credentials))
        return AuthResult(success=True)


@pytest.fixture
def inbox():
    inbox = Inbox()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        inbox.port = spare.getsockname()[1]
    options = {"authenticator": inbox.log_in, "auth_require_tls": False, "server_hostname": "mail"}
    controller = Controller(inbox, "127.0.0.1", inbox.port, **options)
    controller.start()
    yield inbox
    controller.stop()


def mailer(onyx, inbox):
    return Mailer(onyx, "shop@example.com", "127.0.0.1", inbox.port, "shop", "s3cret")


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_a_letter_goes_to_its_one_recipient(scratch, inbox):
    mailer(scratch.open(), inbox).send(LETTER)
    assert [message["X-RcptTo"] for message in inbox.messages] == [LETTER.to]
    assert inbox.logins == [(b"shop", b"s3cret")]


def test_the_mail_connection_passes_the_door(scratch, inbox):
    class Closed:
        @hookimpl
        def on_egress(self, egress):
            return Verdict("deny", f"Not port {egress.port}.")

    with pytest.raises(Refused, match=f"Not port {inbox.port}"):
        mailer(scratch.open(Closed()), inbox).send(LETTER)
    assert inbox.messages == []


def test_another_machine_gets_no_mail_or_password_without_tls(scratch, inbox, monkeypatch):
    monkeypatch.setattr(Connection, "is_loopback", False)
    with pytest.raises(OnyxError, match="STARTTLS"):
        mailer(scratch.open(), inbox).send(LETTER)
    assert inbox.messages == inbox.logins == []
