"""Markdown costs in proportion to its length."""

import pytest

from doorstep.api.pages.markdown import render

SHORT_ROWS = "|a" * 250 + "\n" + "|-" * 250 + "\n" + "x\n" * 250
ONE_LONG_REFERENCE = f"[a]: https://example.com/{'a' * 4000}\n\n{'[a] ' * 1000}"


@pytest.mark.parametrize("text", [SHORT_ROWS, ONE_LONG_REFERENCE], ids=["table", "links"])
def test_what_would_swell_is_shown_as_written(text):
    assert render(f"{text}\n<b>") == f"<pre><code>{text}\n&lt;b&gt;</code></pre>"


def test_a_large_table_and_a_reference_in_ordinary_use_are_rendered():
    rows = "|[a]||x|\n" * 50 + "|1|2|3|\n" * 1000
    html = render(f"|a|b|c|\n|-|-|-|\n{rows}\n[a]: https://example.com/{'a' * 60}")
    assert (html.count("<td>"), html.count("<a ")) == (3150, 50)
