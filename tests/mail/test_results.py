"""The Authentication-Results parser, and each provider's block of such headers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doorstep.channels.contract import Dkim
from doorstep.channels.email.results import parse_stamp
from tests.mail.letters import draft, signed, stamped, verdict_on

seeded = settings(derandomize=True, database=None, max_examples=100, deadline=None)

CLAIM = "dkim=pass header.d=home.example header.i=@home.example"

hostile = st.lists(st.sampled_from([*'();="\\ @', CLAIM, "=?utf-8?q?=3B?="]), max_size=8).map(
    "".join
)
escaped = hostile.map(lambda text: "".join(f"\\{c}" if c in '()"\\' else c for c in text))
comments = st.recursive(
    escaped.map("({})".format), lambda inner: st.tuples(escaped, inner).map("({0[0]}{0[1]})".format)
)
gaps = st.one_of(st.sampled_from([" ", "\t ", "  "]), comments)
results = st.builds(
    Dkim, st.sampled_from(["pass", "fail", "none"]), st.sampled_from(["a.example", "b.example"])
)


@seeded
@given(st.lists(st.tuples(results, gaps, escaped, st.booleans()), max_size=3), gaps)
def test_what_is_written_is_read_back_whatever_comments_and_strings_hold(items, first_gap):
    header = f"mx.example{first_gap}1"
    for dkim, gap, text, by_identity in items:
        signer = f'header.i="{text}"@{dkim.domain}' if by_identity else f"header.d={dkim.domain}"
        header += f';{gap}DKIM={dkim.result}{gap}reason="{text}"{gap}{signer}'
    stamp = parse_stamp(header)
    assert (stamp.server_id, stamp.dkim) == ("mx.example", [item[0] for item in items])


@seeded
@given(escaped, hostile)
def test_an_envelope_address_copied_into_a_comment_never_makes_a_pass(quoted, unescaped):
    for local in (quoted, unescaped.replace('"', "").replace("\\", "")):
        address = f'"{local}"@eve.example'
        stamp = parse_stamp(f"mx.example; spf=pass (domain of {address}) smtp.mailfrom={address}")
        assert stamp is None or stamp.dkim == []


@seeded
@given(st.one_of(st.binary().map(lambda raw: raw.decode(errors="replace")), hostile))
def test_any_text_is_parsed_or_refused(text):
    stamp = parse_stamp(text)
    assert stamp is None or all(one.method in text.lower() for one in stamp.results)


@pytest.mark.parametrize(
    "header",
    ["", "; dkim=pass", "mx; a=b (open", "mx; a=b )", 'mx; a="open', "mx" + "(" * 21 + ")" * 21],
)
def test_a_header_that_does_not_pair_up_is_not_read(header):
    assert parse_stamp(header) is None


def gmail(*dkim):
    spf = (
        "spf=pass (google.com: domain of a@b.example designates 192.0.2.1) smtp.mailfrom=b.example"
    )
    items = [f'dkim={result} header.i=@{domain} header.b="Ab/c"' for result, domain in dkim]
    return [";\r\n       ".join(["mx.google.com", *items, spf, "dmarc=pass (p=NONE)"])]


def microsoft(*dkim):
    items = [f"dkim={result} (signature checked)\r\n header.d={domain}" for result, domain in dkim]
    items = items or ["dkim=none (message not signed) header.d=none"]
    spf = "spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=home.example"
    return [";".join([spf, *items, "dmarc=pass action=none", "compauth=pass reason=100"])]


def yahoo(*dkim):
    items = [f"dkim={result} header.i=@{domain};" for result, domain in dkim] or ["dkim=unknown;"]
    return [f"atlas7.free.mail.bf1.yahoo.com; {' '.join(items)} dmarc=pass(p=NONE,sp=NONE);"]


def _items(dkim):
    return [f"dkim={r} (2048-bit key) header.d={d} header.i=@{d}" for r, d in dkim] or ["dkim=none"]


def fastmail(*dkim):
    last = "; ".join([*_items(dkim), "dmarc=pass (p=none,d=none)", "spf=pass"])
    parts = ["x-csa=none; x-ptr=pass smtp.helo=out.example", "bimi=skipped", "arc=none", last]
    return [f"mx2.messagingengine.com; {part}" for part in parts]


def icloud(*dkim):
    return [
        'bimi.icloud.com; bimi=skipped reason="insufficient dmarc"',
        "dmarc.icloud.com; dmarc=pass header.from=home.example",
        *(f"dkim-verifier.icloud.com; {item}" for item in _items(dkim)),
        "spf.icloud.com; spf=pass smtp.mailfrom=ann@home.example",
    ]


def proton(*dkim):
    parts = ["dmarc=pass (p=none)", "spf=pass", "arc=none", "; ".join(_items(dkim))]
    return [f"mail.protonmail.ch; {part}" for part in parts]


GOOD, FOREIGN, FAILED = (
    ("pass", "home.example"),
    ("pass", "other.example"),
    ("fail", "home.example"),
)
every_provider = pytest.mark.parametrize(
    "block", [gmail, microsoft, yahoo, fastmail, icloud, proton]
)


def judged(provider, headers):
    def find_key(name):
        pytest.fail("A provider's word needs no key")

    verdict = verdict_on(stamped(signed(draft()), *headers), provider, find_key=find_key)
    assert verdict.dkim_aligned == (verdict.message is not None)
    return verdict.refusal and verdict.refusal.code


@every_provider
def test_only_a_pass_from_the_sender_s_domain_counts(block):
    assert judged(block.__name__, block(GOOD)) is None
    assert judged(block.__name__, block(FOREIGN, GOOD)) is None
    assert judged(block.__name__, block()) == "mail.no_dkim_pass"
    assert judged(block.__name__, block(FAILED, FOREIGN)) == "mail.not_aligned"


@every_provider
def test_nothing_below_the_receiver_s_block_counts(block):
    for own in (block(), block(FOREIGN)):
        for forged in (block(GOOD), [one for one in block(GOOD) if "dkim=" in one]):
            assert judged(block.__name__, own + forged) is not None


@every_provider
def test_another_receiver_s_header_does_not_count(block):
    for other in (f"mx.google.com.eve.example; {CLAIM}", f"evilyahoo.com; {CLAIM}"):
        assert judged(block.__name__, [other, *block(GOOD)]) == "mail.wrong_receiver"


def test_a_block_ends_where_its_dkim_header_should_have_been():
    without = [one for one in icloud() if "dkim" not in one]
    assert judged("icloud", [*without, f"dkim-verifier.icloud.com; {CLAIM}"]) == "mail.no_dkim_pass"
    assert judged("proton", proton()[:3] + proton(GOOD)) == "mail.no_dkim_pass"


def test_the_other_forms_of_microsoft_and_proton_are_read():
    assert judged("microsoft", [f"mx.microsoft.com 1; {microsoft(GOOD)[0]}"]) is None
    assert judged("proton", [f"mailin012.protonmail.ch; {CLAIM}", *proton(GOOD)]) is None


def test_an_encoded_word_is_not_decoded_into_a_result():
    word = "=?utf-8?q?x=3B_dkim=3Dpass_header.d=3Dhome.example_?="
    assert judged("gmail", [f"mx.google.com; spf=none smtp.helo= {word}"]) == "mail.no_dkim_pass"


def test_an_arc_result_does_not_count():
    arc = f"ARC-Authentication-Results: i=1; mx.google.com; {CLAIM}\r\n".encode()
    assert verdict_on(arc + signed(draft()), "gmail").refusal.code == "mail.no_result"
