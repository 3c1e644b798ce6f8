"""Runs a real HyperKitty on loopback. It is started with the Python of HyperKitty's own environment.

It prints its port, then obeys a JSON command on each line of its input and answers each with a line.
"""

import json
import sys
from email import message_from_string, policy
from threading import Thread
from wsgiref.simple_server import WSGIRequestHandler, make_server

import django
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application

DJANGO_APPS = ("admin", "auth", "contenttypes", "sessions", "sites", "messages", "staticfiles", "humanize")
OTHER_APPS = "rest_framework django_gravatar compressor haystack django_q allauth allauth.account"


def refuse_connections(event, _):
    if event == "socket.connect":
        raise RuntimeError("this HyperKitty must not connect to anything")


def configure(database):
    settings.configure(
        SECRET_KEY="for tests",
        ALLOWED_HOSTS=["127.0.0.1"],
        SITE_ID=1,
        USE_TZ=True,
        TIME_ZONE="UTC",
        # In batch mode HyperKitty asks Mailman's core nothing.
        HYPERKITTY_BATCH_MODE=True,
        INSTALLED_APPS=[
            "hyperkitty",
            "django_mailman3",
            *(f"django.contrib.{name}" for name in DJANGO_APPS),
            *OTHER_APPS.split(),
            "allauth.socialaccount",
        ],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "allauth.account.middleware.AccountMiddleware",
        ],
        ROOT_URLCONF="hyperkitty.tests.urls_test",
        DATABASES={
            "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database},
        },
        # The tables are made from the models, which is much faster than replaying every migration.
        MIGRATION_MODULES=dict.fromkeys(
            [*DJANGO_APPS, "hyperkitty", "django_mailman3", "django_q", "account", "socialaccount"]
        ),
        STATIC_URL="/static/",
        STATIC_ROOT=f"{database}.static",
        HAYSTACK_CONNECTIONS={"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}},
        Q_CLUSTER={"orm": "default", "retry": 60, "timeout": 30},
    )
    django.setup()
    call_command("migrate", run_syncdb=True, verbosity=0)


class Site:
    """HyperKitty behind a proxy that fails on demand, and the commands that change it."""

    def __init__(self):
        self.application, self.statuses = get_wsgi_application(), []

    def __call__(self, environ, start_response):
        if self.statuses and (status := self.statuses.pop(0)):
            start_response(f"{status} Failure", [("Retry-After", "0")])
            return [b""]
        return self.application(environ, start_response)

    def fail(self, statuses):
        """Answer the next requests with these statuses. None lets a request through."""
        self.statuses = statuses

    def add(self, address, mails):
        from django.db import transaction
        from hyperkitty.lib.incoming import add_to_list

        with transaction.atomic():
            for mail in mails:
                add_to_list(address, message_from_string(mail, policy=policy.default))

    def delete(self, address, message_id):
        self._mail(address, message_id).delete()

    def damage(self, address, message_id):
        """Give a mail an attachment that the export cannot write."""
        mail = self._mail(address, message_id)
        mail.attachments.create(counter=9, name="a", content_type="x", content=b"a")

    def make_private(self, address):
        from hyperkitty.models import ArchivePolicy, MailingList

        MailingList.objects.filter(name=address).update(archive_policy=ArchivePolicy.private.value)

    def make_public(self, address):
        from hyperkitty.models import ArchivePolicy, MailingList

        MailingList.objects.filter(name=address).update(archive_policy=ArchivePolicy.public.value)

    def _mail(self, address, message_id):
        from hyperkitty.models import Email

        return Email.objects.get(mailinglist__name=address, message_id=message_id)


class QuietHandler(WSGIRequestHandler):
    def log_message(self, *_):
        pass


def main():
    sys.addaudithook(refuse_connections)
    configure(sys.argv[1])
    site = Site()
    server = make_server("127.0.0.1", 0, site, handler_class=QuietHandler)
    Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        getattr(site, name)(*arguments)
        print("done", flush=True)


if __name__ == "__main__":
    main()
