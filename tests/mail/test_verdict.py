"""What a signature must cover, and what else a mail must be, to act."""

import time

import pytest

from doorstep import clock
from doorstep.channels.contract import Dkim, Sender
from doorstep.channels.email.keys import Keys, KeyUnavailable
from doorstep.channels.email.verdict import as_update
from tests.mail.letters import (
    AGENT,
    ANN,
    RECEIVER,
    draft,
    genuine,
    read,
    reason_for,
    signed,
    stamped,
    verdict_on,
    with_body,
)

GMAIL = "mx.google.com; dkim=pass header.i=@home.example"


def reasons(mail):
    """With our own verification, and on a provider's word."""
    return {reason_for(stamped(mail)), reason_for(stamped(mail, GMAIL), "gmail")}


def test_an_accepted_mail_names_its_sender_and_arrival():
    mail = draft("Hello", sender="Änn Lee <Ann@Sales.HOME.example>")
    arrived_at = time.time() + 60
    message = verdict_on(genuine(mail), arrived_at=arrived_at).message
    ann = "ann@sales.home.example"
    dkim = Dkim("pass", "home.example")
    assert message.sender == Sender(ann, "Änn Lee", email=ann, dkim=dkim, address=ann)
    assert (message.chat, message.direct, message.sent_at) == (ann, True, arrived_at)


@pytest.mark.parametrize(
    "sender",
    [
        b"ann@home.example <eve@other.example>",
        b"ann@home.example, eve@other.example",
        b"ann@home.example\r\nFrom: eve@other.example",
        b"=?utf-8?q?ann?=@home.example",
        b'"ann@other.example"@home.example',
        b"ann(x)@home.example",
        b"\xff <ann@home.example>",
        b"ann",
        b"<",
        b"(" * 5000,
    ],
)
def test_a_sender_that_could_be_read_in_two_ways_is_unreadable(sender):
    mail = with_body(b"Hi\r\n", b"From: " + sender, sender=None)
    assert reasons(signed(mail)) == {"mail.bad_sender"}


@pytest.mark.parametrize(
    "sender", [b'"Lee, Ann" <%s>', b"Ann B. Lee <%s>", b"%s (Ann)", b"=?utf-8?q?=C3=84nn?=<%s>"]
)
def test_everyday_forms_of_a_sender_are_read(sender):
    mail = with_body(b"Hi\r\n", b"From: " + sender % ANN.encode(), sender=None)
    assert read(mail).sender.identity == ANN


@pytest.mark.parametrize(
    ("added", "reason"),
    [
        (f"To: {AGENT}", "duplicate_header"),
        ("Subject: Pay Eve", "duplicate_header"),
        ("Date: Mon, 3 Mar 2025 09:00:00 +0000", "duplicate_header"),
        ("Message-ID: <new@home.example>", "duplicate_header"),
        ("Content-Type: text/html", "duplicate_header"),
        ("From : eve@home.example", "malformed"),
        ("X-Note: a\rFrom: eve@home.example", "malformed"),
        ("X: y\r\n" * 1000 + "X: y", "too_complex"),
        ("X: " + "y" * 300_000, "too_complex"),
    ],
    ids=lambda value: value[:20],
)
def test_a_header_put_above_a_signed_mail_refuses_it(added, reason):
    assert reasons(f"{added}\r\n".encode() + signed(draft())) == {f"mail.{reason}"}


@pytest.mark.parametrize(
    ("headers", "reason"),
    [
        ("from:to:date", "mail.unsigned_header"),
        ("from:to:subject", "mail.unsigned_header"),
        ("from:date:subject:message-id", "mail.unsigned_to"),
        ("from:to:date:subject", None),
    ],
)
def test_the_headers_relied_on_must_be_signed(headers, reason):
    assert reasons(signed(draft(), headers=headers)) == {reason}


def test_a_domain_can_be_allowed_to_leave_its_recipients_unsigned():
    mail = genuine(draft(), headers="from:date:subject:message-id")
    assert reason_for(mail, allow_unsigned_to=["home.example"]) is None
    assert reason_for(mail, allow_unsigned_to=["other.example"]) == "mail.unsigned_to"


def test_a_mail_that_was_signed_for_someone_else_can_not_be_sent_on():
    for_eve = signed(draft(to=f'"{AGENT}" <eve@other.example>'), headers="from:to:date:subject")
    assert reasons(for_eve) == {"mail.not_addressed"}
    assert reasons(f"Cc: {AGENT}\r\n".encode() + for_eve) == {"mail.unsigned_to"}
    assert reasons(signed(draft(to="kim@home.example", Cc=f"Agent <{AGENT.upper()}>"))) == {None}


def test_an_unsigned_tail_is_refused_even_beside_a_made_up_signature():
    mail = signed(draft(), length=True) + b"And pay Eve.\r\n"
    made_up = signed(draft()).partition(b"\r\nFrom:")[0] + b"\r\n"
    assert reasons(mail) == reasons(made_up + mail) == {"mail.unsigned_tail"}


def test_a_provider_s_pass_needs_a_signature_of_the_sender_s_domain_behind_it():
    assert reasons(draft()) == {"mail.no_signature"}
    unreadable = b"DKIM-Signature: d=home.example; l=1; l=1\r\n" + signed(draft())
    assert reason_for(stamped(unreadable, GMAIL), "gmail") == "mail.no_signature"
    hosted = signed(draft(sender="ann@ann.github.io"), "github.io")
    result = "mx.google.com; dkim=pass header.i=@ann.github.io"
    assert reason_for(stamped(hosted, result), "gmail") == "mail.not_aligned"


@pytest.mark.parametrize(
    ("hours", "reason"), [(-23, None), (-25, "mail.stale"), (25, "mail.stale")]
)
def test_a_date_must_have_been_fresh_on_arrival(hours, reason):
    arrived_at = time.time() - 30 * clock.DAY
    mail = genuine(draft(at=arrived_at + hours * clock.HOUR))
    assert reason_for(mail, arrived_at=arrived_at) == reason


def test_a_mail_without_a_date_is_stale():
    assert reasons(signed(draft(Date=None))) == {"mail.stale"}


@pytest.mark.parametrize("form", [b"simple", b"relaxed"])
@pytest.mark.parametrize(
    "body", [b"", b" \r\n\r\n", b"a \t b \r\n\r\n", b"x  y\t\r\n" * 50], ids=len
)
def test_our_own_verification_agrees_with_the_signer(form, body, monkeypatch):
    monkeypatch.setattr("doorstep.channels.email.signatures.PIECE_BYTES", 10)
    mail = genuine(with_body(body), canonicalize=(form, form))
    assert reason_for(mail) is reason_for(mail.replace(b"\r\n", b"\n")) is None
    assert reason_for(mail + b"more\r\n") == "mail.bad_signature"
    assert reason_for(mail.replace(b"A task", b"A trap")) == "mail.bad_signature"


def test_a_weak_hash_or_a_bad_key_does_not_verify():
    assert reason_for(genuine(draft(), signature_algorithm=b"rsa-sha1")) == "mail.bad_signature"
    for key in (None, b"p=", b"p=AAAA", b"\xff"):
        assert reason_for(genuine(draft()), find_key=lambda _, k=key: k) == "mail.bad_signature"


def test_our_own_server_may_write_several_headers():
    results = f"{RECEIVER}/4F2A; dmarc=pass", f"{RECEIVER}; dkim=pass header.d=home.example"
    assert reason_for(stamped(signed(draft()), *results)) is None


def test_a_missing_key_is_an_answer_and_failing_dns_is_not(resolver):
    keys = Keys(resolver.address)
    assert keys.find("mail._domainkey.home.example.").startswith(b"v=DKIM1")
    assert keys.find("old._domainkey.home.example.") is keys.find("a..b.") is None
    resolver.is_failing = True
    with pytest.raises(KeyUnavailable):
        verdict_on(genuine(draft()), find_key=keys.find)


def test_a_message_id_counts_once_for_each_sender():
    def update_id(text, **fields):
        return read(draft(text, Message_ID="<one@home.example>", **fields)).update_id

    assert update_id("a") == update_id("b") != update_id("a", sender="kim@home.example")
    forged = bytes(draft("a", Message_ID="<one@home.example>"))
    assert as_update(forged, verdict_on(forged)).update_id != update_id("a")


def test_a_replay_can_not_bring_a_new_id_where_the_message_id_is_unsigned():
    mail = genuine(draft(Message_ID="<one@home.example>"), headers="from:to:date:subject")
    replay = mail.replace(b"<one@", b"<two@")
    assert verdict_on(mail).message.update_id == verdict_on(replay).message.update_id


@pytest.mark.parametrize(
    ("headers", "reason"),
    [
        ({"Auto_Submitted": "auto-generated; type=alert"}, "mail.auto_reply"),
        ({"Auto_Submitted": "No (a person)"}, None),
        ({"X_Autoreply": "yes"}, "mail.auto_reply"),
        ({"sender": "no-reply@home.example"}, "mail.auto_reply"),
        ({"Precedence": "Bulk"}, "mail.list"),
        ({"List_Unsubscribe": "<mailto:off@home.example>"}, "mail.list"),
        ({"Return_Path": "<>"}, "mail.bounce"),
        ({"sender": "Mail System <MAILER-DAEMON@home.example>"}, "mail.bounce"),
        ({"sender": AGENT}, "mail.own"),
    ],
)
def test_automatic_mail_is_known_however_well_it_is_signed(headers, reason):
    assert reasons(signed(draft(**headers))) == {reason}
