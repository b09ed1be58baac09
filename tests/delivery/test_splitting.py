import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from doorstep.delivery.splitting import split

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)

FAMILY = "👨\u200d👩\u200d👧\u200d👦"
CHARACTERS = [FAMILY, "👍🏽", "🇳🇿", "e\u0301\u0323", "1\ufe0f\u20e3", "\ud83d\ude00", "क्षि", "字"]
LINK = "[a long label](https://example.com/a_b_(c))"
MARKUP = ["```", "~~~", "`", "**", "*", "_", "[", "](", ")", "|", "|-|", "> ", "- ", "\\", "    "]


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def code_blocks(chunks):
    tokens = (token for chunk in chunks for token in MarkdownIt().parse(chunk))
    return [token for token in tokens if token.type == "fence"]


def texts(*pieces, max_size=120):
    return st.lists(st.sampled_from(pieces), min_size=10, max_size=max_size).map("".join)


def test_a_short_text_is_measured_once_and_left_alone():
    measured = []
    assert split(" *hi*\n", 10, lambda text: measured.append(text) or 4) == [" *hi*\n"]
    assert measured == [" *hi*\n"]


@pytest.mark.parametrize("blank", ["", " \n\t", " \n" * 500])
def test_a_blank_text_has_no_chunks(blank):
    assert split(blank, 10, len) == []


@pytest.mark.parametrize(
    ("text", "chunks"),
    [
        ("one two three\n\nfour\nfive six", ["one two three", "four\nfive six"]),
        ("one two three\nfour five six", ["one two three", "four five six"]),
        ("one two three four five six", ["one two three four", "five six"]),
        ("one two three four56 - five", ["one two three", "four56 - five"]),
        ("x" * 25, ["x" * 20, "x" * 5]),
    ],
)
def test_cuts_fall_between_paragraphs_then_lines_then_words(text, chunks):
    assert split(text, 20, len) == chunks


def test_a_code_block_that_fits_a_chunk_is_kept_whole():
    block = "```py\n" + "x = 1\n" * 8 + "```"
    assert split(f"Look here:\n\n{block}", 60, len) == ["Look here:", block]


@pytest.mark.parametrize("margin", ["", "> ", "   ", "      "])
@pytest.mark.parametrize("fence", ["```", "~~~", "````"])
def test_a_long_code_block_is_fenced_again_with_its_language(margin, fence):
    code = "".join(f"{'    ' * (n % 3)}line_{n} = `{n}` * 2\n" for n in range(60))
    block = "".join(margin + line for line in f"{fence}py\n{code}{fence}\n".splitlines(True))
    parents = {"   ": "1. a\n", "      ": "1. a\n   1. b\n"}.get(margin, "")
    chunks = split(f"{parents}{block}\nDone.", 200, len)
    assert {block.info for block in code_blocks(chunks)} == {"py"}
    assert "".join(block.content for block in code_blocks(chunks)) == code
    assert chunks[-1].endswith("Done.")


def test_a_long_table_repeats_its_header():
    head, rows = "| n | square |\n|---|---|\n", [f"| {n} | {n * n} |" for n in range(40)]
    chunks = split(head + "\n".join(rows), 100, len)
    assert all(chunk.startswith(head) for chunk in chunks)
    assert [row for chunk in chunks for row in chunk.splitlines()[2:]] == rows


@pytest.mark.parametrize("marker", ["**", "_", "~~"])
def test_long_emphasis_is_closed_and_opened_again(marker):
    chunks = split(f"{marker}{'word ' * 30}word{marker}", 50, len)
    assert all(re.fullmatch(r"word( word)*", c[len(marker) : -len(marker)]) for c in chunks)
    assert all(chunk.startswith(marker) and chunk.endswith(marker) for chunk in chunks)


def test_a_link_counts_as_what_it_renders_to():
    link = f"[label](https://example.com/{'x' * 100})"
    chunks = split(f"{'word ' * 20}{link}{' word' * 40}", 50, lambda t: len(t.replace(link, "L")))
    assert sum(link in chunk for chunk in chunks) == 1


@quick
@given(texts(*MARKUP, *CHARACTERS, LINK, "word", " ", "\n", "\n\n", "\r\n"), st.integers(2, 120))
def test_any_text_fits_and_loses_nothing(text, limit):
    chunks = split(text, limit, units)
    assert all(chunk.strip() and units(chunk) <= limit for chunk in chunks)
    remaining = iter("".join(chunks))
    assert all(character in remaining for character in "".join(text.split()))
    assert chunks == split(text, limit, units)


@quick
@given(texts(*CHARACTERS, LINK, "`a b`", "\\*", "x", " ", "\n"), st.integers(len(LINK), 120))
def test_links_code_and_characters_stay_whole(text, limit):
    text = text.replace("``", "`x`")
    chunks = split(text, limit, units)
    assert "".join("".join(chunks).split()) == "".join(text.split())
    for whole in [*CHARACTERS, LINK, "`a b`", "\\*"]:
        assert sum(chunk.count(whole) for chunk in chunks) == text.count(whole)


@pytest.mark.parametrize(
    "unit",
    ["x", "word ", "[", "[a](", "`", "`a``", "*a ", "```\n", "|a|\n|-|\n", "\u0301", "🇳", "> "],
)
def test_the_work_is_in_proportion_to_the_text(unit):
    text, measured = unit * (200_000 // len(unit)), []
    chunks = split(text, 4096, lambda chunk: measured.append(len(chunk)) or len(chunk))
    assert max(map(len, chunks)) <= 4096
    assert len(chunks) <= 3 * len(text) / 4096
    assert sum(measured) <= 10 * len(text)
