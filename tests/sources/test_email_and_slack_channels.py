"""The e-mail channel against a real SMTP server, and the Slack channel against a double."""

import json
import lzma
import ssl
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from slack_double import slack_double
from smtp_server import smtp_server

from askwho.errors import InputError
from askwho.sources.formats.mail.channel import EmailChannel
from askwho.sources.formats.slack.channel import SlackChannel
from askwho.sources.remote.channel import DeliveryError, Message, Recipient, without_links

SLACK_SCHEMA = Path("/work/shared/data/platforms/slack-openapi.json.xz")
MESSAGE = Message("id-1", Recipient(address="ada@example.org"), "Größe?", "Hello,\n.\nGrüße")


def failure(channel, message=MESSAGE):
    with pytest.raises(DeliveryError) as caught:
        channel.send(message)
    return caught.value


def test_a_mail_has_a_stable_id_and_says_how_to_unsubscribe():
    stop_url = "https://ask.example.org/me/" + "x" * 150
    with smtp_server() as server:
        channel = EmailChannel("", server.environment)
        channel.send(MESSAGE)
        channel.send(replace(MESSAGE, stop_url=stop_url))
    plain, linked = server.mails
    assert plain["Message-ID"] == linked["Message-ID"] == "<id-1@example.org>"
    assert (plain["Subject"], plain["Auto-Submitted"]) == ("Größe?", "auto-generated")
    assert plain.get_content().splitlines() == ["Hello,", ".", "Grüße"]
    assert plain["List-Unsubscribe"] == "<mailto:forum@example.org?subject=unsubscribe>"
    assert f"List-Unsubscribe: <{stop_url}>\r\n".encode() in server.envelopes[1].content
    assert linked["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"


def test_an_encoded_line_break_in_a_subject_adds_no_header():
    with smtp_server() as server:
        EmailChannel("", server.environment).send(replace(MESSAGE, subject="=?utf-8?q?a=0D=0AX-Added:_1?="))
    (mail,) = server.mails
    assert "X-Added" not in mail and mail["Subject"].replace("\u200b", "") == "=?utf-8?q?a=0D=0AX-Added:_1?="


@pytest.mark.parametrize(("reply", "is_final"), [("550 no ada@example.org", True), ("451 later", False)])
def test_only_a_permanent_refusal_is_final(reply, is_final):
    with smtp_server() as server:
        server.refusals["ada@example.org"] = reply
        error = failure(EmailChannel("", server.environment))
    assert error.is_final is is_final and reply[:3] in str(error) and "ada@" not in str(error)


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_another_host_gets_mail_and_password_only_over_verified_tls(scheme, tmp_path, monkeypatch):
    monkeypatch.setattr("askwho.sources.formats.mail.channel.is_loopback", lambda host: False)
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    logins = []

    def log_in(server, session, envelope, mechanism, given):
        logins.append(tuple(given))
        return AuthResult(success=True)

    tls = {"tls_context" if scheme == "smtp" else "ssl_context": context}
    with smtp_server(scheme, authenticator=log_in, auth_require_tls=scheme == "smtp", **tls) as server:
        channel = EmailChannel(
            "", server.environment | {"ASKWHO_SMTP_USER": "u", "ASKWHO_SMTP_PASSWORD": "p"}
        )
        assert "SSLCertVerificationError" in str(failure(channel)) and not logins
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        channel.send(MESSAGE)
    assert server.was_encrypted and logins == [(b"u", b"p")]
    with smtp_server() as server:
        assert "STARTTLS" in str(failure(EmailChannel("", server.environment))) and not server.mails


@pytest.mark.parametrize("url", ["", "127.0.0.1:25", "http://127.0.0.1:1", "smtp://u:secret@127.0.0.1"])
def test_a_bad_server_setting_is_named_without_being_quoted(url):
    with pytest.raises(InputError, match="ASKWHO_SMTP_URL") as caught:
        EmailChannel("", {"ASKWHO_SMTP_URL": url, "ASKWHO_MAIL_FROM": "forum@example.org"})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("text", ["https://a.example/x", "www.a.example", "a@b", "@everyone", "192.0.2.1"])
def test_links_and_mentions_are_broken_invisibly(text):
    assert text not in without_links(text) and without_links(text).replace("\u200b", "") == text


def slack_outcomes(server):
    """Send to a known and an unknown address and id, with a revoked token, and beyond the rate limit."""
    channel = SlackChannel("", server.environment)
    channel.send(MESSAGE)
    channel.send(replace(MESSAGE, recipient=Recipient(slack_id="U0BOB0002")))
    unknown = Recipient(address="nobody@example.org"), Recipient(slack_id="U0NOBODY0"), Recipient()
    errors = [failure(channel, replace(MESSAGE, recipient=each)) for each in unknown]
    errors.append(failure(SlackChannel("", server.environment | {"ASKWHO_SLACK_TOKEN": "revoked"})))
    server.is_limited = True
    return [*errors, failure(channel, replace(MESSAGE, recipient=Recipient(slack_id="U0BOB0002")))]


def test_slack_delivers_and_tells_lasting_failures_from_passing_ones():
    with slack_double() as server:
        errors = slack_outcomes(server)
        escaped = SlackChannel("", server.environment).escape("<!channel> & <@U1|x>")
    posted = [fields for _, _, fields, answer in server.calls if "message" in answer]
    assert [fields["channel"] for fields in posted] == ["U0ADA0001", "U0BOB0002"]
    assert all(fields["mrkdwn"] == fields["unfurl_links"] == "false" for fields in posted)
    assert [error.is_final for error in errors] == [True, True, True, False, False]
    assert errors[-1].retry_after == 30
    assert escaped == "&lt;!channel&gt; &amp; &lt;@\u200bU1|x&gt;"


@pytest.mark.skipif(not SLACK_SCHEMA.exists(), reason="needs Slack's published schema")
def test_the_slack_channel_and_its_double_follow_the_published_schema():
    api = json.loads(lzma.decompress(SLACK_SCHEMA.read_bytes()))
    with slack_double() as server:
        slack_outcomes(server)
    for verb, path, fields, answer in server.calls:
        operation = api["paths"][path][verb]
        # The token goes in the Authorization header.
        parameters = {each["name"]: each for each in operation["parameters"] if each["name"] != "token"}
        required = {name for name, each in parameters.items() if each.get("required")}
        assert required <= set(fields) <= set(parameters)
        schema = operation["responses"]["200" if answer["ok"] else "default"]["schema"]
        jsonschema.Draft4Validator(schema | {"definitions": api["definitions"]}).validate(answer)
