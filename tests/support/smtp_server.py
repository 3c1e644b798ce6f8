"""A real SMTP server on loopback, which keeps the mail that it accepts."""

import socket
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller


class Mailbox:
    """Refuses the recipients in `refusals` with the reply that is given there."""

    def __init__(self):
        self.envelopes, self.refusals, self.was_encrypted = [], {}, None

    @property
    def mails(self):
        return [message_from_bytes(each.content, policy=policy.default) for each in self.envelopes]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.was_encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.envelopes.append(envelope)
        return "250 OK"


@contextmanager
def smtp_server(scheme="smtp", **options):
    """Yield a `Mailbox`, whose `environment` points the e-mail channel at it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox = Mailbox()
    mailbox.environment = {
        "ASKWHO_SMTP_URL": f"{scheme}://127.0.0.1:{port}",
        "ASKWHO_MAIL_FROM": "Forum <forum@example.org>",
    }
    controller = Controller(mailbox, "127.0.0.1", port, server_hostname="localhost", **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
