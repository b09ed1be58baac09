import pytest
from aiogram.types import MessageEntity
from hypothesis import given, settings
from hypothesis import strategies as st

from doorstep.channels.telegram.rendering import render
from doorstep.delivery.splitting import split
from doorstep.text import fenced, literal
from rig.fakes.telegram_checks import checked_entities, checked_text

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)

PIECES = [
    *("```\n", "`", "**", "*", "__", "~~", "~", "||", "$", "\\", "&amp;", "<", ">", "<b>", "<!--"),
    *("[", "]", "]: ", "![", "](https://example.com)", "](tg://user?id=1)", "|", "\n|-|-|\n"),
    *(
        "\n",
        "\n\n",
        "\n- ",
        "\n> ",
        "\n# ",
        "\n    ",
        " ",
        "@name",
        "😀",
        "\0",
        "\ud83d",
        "字",
        "字",
    ),
]
markup = st.lists(st.sampled_from(PIECES), min_size=5, max_size=60).map("".join)


def formatted(markdown):
    message = render(markdown)
    entities = [MessageEntity(**entity) for entity in message.entities]
    return [(entity.type, entity.extract_from(message.text)) for entity in entities]


@pytest.mark.parametrize(
    "text",
    [
        "Use List<int> or <br> here",
        "<details>\n<summary>More</summary>\n</details>",
        "<!-- a comment -->",
        "<tg-spoiler>seen</tg-spoiler>",
        "$5 and $6, or $HOME/$USER",
        "a || b || c",
        "snake_case_name in __init__.py",
        "2*3*4 is ~24, or ~25~",
        "C:\\Users\\sam",
        "As [1] says.\n\n[1]: https://example.com/source",
        "| a |\n|---|\n| 1 | one cell too many |",
        "write to sam@example.com",
        "#",
    ],
)
def test_what_only_looks_like_markup_is_shown_as_written(text):
    assert (render(text).text, render(text).entities) == (text, [])


def test_formatting_is_native():
    assert formatted("### 😀 Title\n**b** *i* ~~s~~ `c` [l](https://example.com)\n> q") == [
        ("bold", "😀 Title"),
        ("bold", "b"),
        ("italic", "i"),
        ("strikethrough", "s"),
        ("code", "c"),
        ("text_link", "l"),
        ("blockquote", "q"),
    ]


def test_blocks_in_a_list_item_keep_their_own_lines():
    assert render("1. Run\n   ```sh\n   make\n   ```\n   and wait").text == "1. Run\nmake\nand wait"


def test_words_on_the_line_of_a_fence_are_shown():
    message = render("```py title=app.py\nx = 1\n```")
    assert message.text == "py title=app.py\nx = 1"
    assert message.entities == [{"type": "pre", "offset": 16, "length": 5, "language": "py"}]


def test_a_table_is_fixed_width_and_keeps_its_links():
    assert formatted("|a|b|\n|-|-|\n|1|[c](https://d.example)|")[0][0] == "pre"
    assert "c (https://d.example)" in render("|a|b|\n|-|-|\n|1|[c](https://d.example)|").text


@pytest.mark.parametrize("bang", ["", "!"])
@pytest.mark.parametrize(
    "url", ["tg://user?id=1", "tg://emoji?id=" + "1" * 19, "src/app.py", "http://localhost:80"]
)
def test_a_link_that_is_not_to_the_web_is_only_text(bang, url):
    message = render(f"{bang}[label]({url})")
    assert (message.text, message.entities) == (f"label ({url})", [])


def test_an_image_is_a_link():
    assert formatted("![a cat](https://example.com/cat.png)") == [("text_link", "a cat")]
    assert render("![](https://example.com/cat.png)").text == "https://example.com/cat.png"


def test_a_mention_is_code_so_that_it_pings_nobody():
    assert formatted("😀 @sam, `to @kim`") == [("code", "@sam"), ("code", "to @kim")]


@quick
@given(markup)
def test_any_markup_is_accepted_and_keeps_its_words(markdown):
    message = render(f"字{markdown}")
    params = {"text": message.text, "entities": message.entities}
    entities = checked_entities(params, checked_text(params))
    assert all(entity.get("url", "https:").startswith("https:") for entity in entities)
    assert message.text.count("字") == 1 + markdown.count("字")


@quick
@given(markup, st.integers(10, 60))
def test_splitting_by_rendered_size_keeps_the_words(markdown, limit):
    shown = [render(c).text for c in split(markdown, limit, lambda c: len(render(c).text))]
    assert all(0 < len(text) <= limit for text in shown)
    assert "".join(shown).count("😀") >= markdown.count("😀")


@quick
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1))
def test_literal_and_fenced_text_come_out_unchanged(text):
    assert render(f"Name: {literal(text)}").text == f"Name: {text}"
    assert render(fenced(text)).text == text
