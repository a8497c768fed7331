"""The emails, and the SMTP server that takes them."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from attrs import field, frozen

from onyx_kernel import Connection, Onyx, OnyxError
from onyx_license._entries import grouped

_TLS_PORT = 465
_TIME_OUT = 10


@frozen
class Letter:
    to: str
    """As `email_address` returns it. No other text of a user's goes in a header."""
    subject: str
    body: str


def codes_letter(to: str, codes: list[str]) -> Letter:
    listed = "\n".join(f"    {grouped(code)}" for code in codes)
    body = f"Your activation code:\n\n{listed}\n\nTo use it, run `onyx license activate`.\n"
    return Letter(to, "Your Onyx Pro activation code", body)


def verification_letter(to: str, digits: str, minutes: int) -> Letter:
    body = (
        f"Your verification code:\n\n    {digits}\n\nIt works once, for {minutes} minutes.\n"
        "If you are not activating Onyx Pro, give it to nobody.\n"
    )
    return Letter(to, "Your Onyx Pro verification code", body)


def removal_letter(to: str, label: str, link: str, minutes: int) -> Letter:
    body = (
        f'To remove the device "{label}" from your licence, run this within\n'
        f"{minutes} minutes, on the device where you asked for it:\n\n"
        f"    onyx license devices confirm {link}\n\n"
        "If you did not ask, do nothing.\n"
    )
    return Letter(to, "Remove a device from your Onyx Pro licence", body)


@frozen
class Mailer:
    onyx: Onyx
    sender: str
    host: str
    port: int
    user: str = ""
    password: str = field(default="", repr=False)

    def check_allowed(self) -> None:
        self.onyx.check_connection(self._server)

    def send(self, letter: Letter) -> None:
        self.check_allowed()
        domain = self.sender.partition("@")[2]
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = self.sender, letter.to, letter.subject
        message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=domain)
        message.set_content(letter.body, cte="7bit" if letter.body.isascii() else "base64")
        try:
            with self._connect(domain) as smtp:
                if self.port != _TLS_PORT and not self._server.is_loopback:
                    smtp.starttls(context=ssl.create_default_context())
                if self.user:
                    smtp.login(self.user, self.password)
                smtp.send_message(message, self.sender, [letter.to])
        except OSError as error:
            raise OnyxError(
                f"Could not send mail through {self.host}:{self.port}: {error}"
            ) from None

    @property
    def _server(self) -> Connection:
        return Connection(self.host, self.port, "license mail")

    def _connect(self, domain: str) -> smtplib.SMTP:
        if self.port == _TLS_PORT:
            context = ssl.create_default_context()
            return smtplib.SMTP_SSL(
                self.host, self.port, domain, timeout=_TIME_OUT, context=context
            )
        return smtplib.SMTP(self.host, self.port, domain, _TIME_OUT)
