"""The channel that sends plain-text e-mail through an SMTP server."""

import smtplib
import ssl
from collections.abc import Mapping
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, parseaddr
from urllib.parse import quote, urlsplit

from askwho._util.addresses import is_loopback, is_mail_address
from askwho._util.text import harmless
from askwho.errors import InputError
from askwho.sources.remote.channel import Channel, DeliveryError, Message, without_links

TIMEOUT_SECONDS = 30
_PORTS = {"smtp": 587, "smtps": 465}
_SERVER = "the mail server, as smtp://HOST:587 for STARTTLS or smtps://HOST:465"
_SENDER = "the sender's address, which somebody should read"
# At the usual line length, a long link in a header would be folded into encoded words, which breaks it.
_POLICY = SMTP.clone(max_line_length=998, cte_type="7bit")


class EmailChannel(Channel):
    """Sends through `ASKWHO_SMTP_URL`, from `ASKWHO_MAIL_FROM`. TLS is required for any host but loopback.

    It logs in if `ASKWHO_SMTP_USER` is set, with `ASKWHO_SMTP_PASSWORD`.
    """

    name = "email"
    is_on_community = False
    needs_contacts = True
    stop_advice = "reply to this message and say so"

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        super().__init__(url, environment)
        try:
            server = urlsplit(self.setting("ASKWHO_SMTP_URL", _SERVER))
            self._host, self._port = server.hostname or "", server.port or _PORTS[server.scheme]
        except (ValueError, KeyError):
            raise InputError(f"set ASKWHO_SMTP_URL to {_SERVER}") from None
        if not self._host or server.username or server.scheme not in _PORTS:
            raise InputError(f"set ASKWHO_SMTP_URL to {_SERVER}, and any login in ASKWHO_SMTP_USER")
        self._has_implicit_tls = server.scheme == "smtps"
        self._sender = harmless(self.setting("ASKWHO_MAIL_FROM", _SENDER))
        self._sender_address = parseaddr(self._sender)[1]
        if not is_mail_address(self._sender_address):
            raise InputError(f"set ASKWHO_MAIL_FROM to {_SENDER}")
        self._user = environment.get("ASKWHO_SMTP_USER")
        self._password = self.setting("ASKWHO_SMTP_PASSWORD", "that user's password") if self._user else ""

    def escape(self, text: str) -> str:
        return without_links(text)

    def send(self, message: Message) -> None:
        address = message.recipient.address
        if not address:
            raise DeliveryError("the contacts have no e-mail address for this person", is_final=True)
        try:
            with closing(self._connect()) as server:
                if not (self._has_implicit_tls or is_loopback(self._host)):
                    server.starttls(context=ssl.create_default_context())
                if self._user:
                    server.login(self._user, self._password)
                server.send_message(self._mail(message, address), self._sender_address, [address])
                # The mail has been accepted, so a failure from here on must not send it again.
                with suppress(OSError):
                    server.quit()
        # A server's own words may quote addresses, so only its codes are kept.
        except smtplib.SMTPRecipientsRefused as error:
            code = error.recipients[address][0]
            raise DeliveryError(f"the mail server refused the recipient ({code})", code >= 500) from None
        except smtplib.SMTPDataError as error:
            code = error.smtp_code
            raise DeliveryError(f"the mail server refused the message ({code})", code >= 500) from None
        except smtplib.SMTPResponseException as error:
            raise DeliveryError(f"the mail server refused the login or sender ({error.smtp_code})") from None
        except smtplib.SMTPNotSupportedError:
            raise DeliveryError("the mail server does not offer STARTTLS, or a login") from None
        except OSError as error:
            raise DeliveryError(f"the mail server cannot be reached ({type(error).__name__})") from None

    def _connect(self) -> smtplib.SMTP:
        if self._has_implicit_tls:
            context = ssl.create_default_context()
            return smtplib.SMTP_SSL(self._host, self._port, timeout=TIMEOUT_SECONDS, context=context)
        return smtplib.SMTP(self._host, self._port, timeout=TIMEOUT_SECONDS)

    def _mail(self, message: Message, address: str) -> EmailMessage:
        mail = EmailMessage(_POLICY)
        mail["From"], mail["To"] = self._sender, address
        # The library decodes "=?...?=" in a header's value, which could bring back a line break.
        mail["Subject"] = self.escape(message.subject).replace("=?", "=\u200b?")
        mail["Date"] = formatdate(usegmt=True)
        mail["Message-ID"] = f"<{message.id}@{self._sender_address.rpartition('@')[2]}>"
        mail["Auto-Submitted"] = "auto-generated"
        by_mail = f"mailto:{quote(self._sender_address, safe='@')}?subject=unsubscribe"
        mail["List-Unsubscribe"] = f"<{message.stop_url or by_mail}>"
        if message.stop_url:
            mail["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        mail.set_content(message.body)
        return mail
