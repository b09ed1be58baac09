"""Cuts a long Markdown text into chunks that each fit a channel and each read well alone.

Each step looks at a window of a few chunks' length, so the time is linear in the text's length.
Whatever a cut leaves open is closed, and opened again at the start of the next window. Inline
markup that is longer than a window is taken for plain text.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_WINDOW_CHUNKS = 4  # source can be much longer than what it renders to, as a link's is

_LIST_MARKER = r"(?:[-*+]|\d{1,9}[.)]) +"
_FENCE = re.compile(
    rf"^(?P<quote>(?: *+>)*+)(?P<indent>[ \t]*+(?:{_LIST_MARKER})?)"
    r"(?P<marker>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)\n",
    re.MULTILINE,
)
_TABLE = re.compile(
    r"^(?P<head>(?=.*\|).++\n(?=.*\|)[ |:]*+-[-| :]*+\r?\n)(?:(?=.*\|).++\n?)++", re.MULTILINE
)
_NOT_A_BLANK_LINE = r"\n(?![ \t\r]*+\n)"
_INLINE = re.compile(
    r"\\[!-/:-@\[-`{-~]|&#?\w{1,32};"
    rf"|(`++)(?:(?:[^`\n]++|{_NOT_A_BLANK_LINE}|(?!\1(?!`))`++)*+\1)?"
    r"|!?\[(?:[^\[\]\\]++|\\.|\[[^\[\]]*+\])*+\]\((?:[^()\n]++|\([^()\n]*+\))*+\)"
    r"|<?https?://[^\s<>`]++>?"
)
_EMPHASIS = re.compile(
    r"(?<![\w*~\\])(\*{1,3}+|_{1,3}+|~~)(?=\S)"
    rf"(?:[^*_~\n]++|{_NOT_A_BLANK_LINE}|(?!\1)[*_~]|(?<=\w)_(?=[^\W_]))++(?<=\S)\1"
)
# A cut goes where one of these starts. No word may become a list, heading, quote or fence.
_PARAGRAPH = re.compile(r"\r?\n[ \t\r]*+\n")
_LINE = re.compile(r"\r?\n")
_WORD = re.compile(r"(?<=\S)[ \t]++(?![-+*#]++\s|\d++[.)]\s|>|```|~~~)")
_GAP = re.compile(r"\s*\n|[ \t]*")
_GAP_IN_CODE = re.compile(r"(?:\r?\n)?")
_BLANK_LINES = re.compile(r"(?:\s*\n)?")
_NESTED_BLOCK = re.compile(rf"( +)(?:{_LIST_MARKER}|```|~~~).*+(?:\n(?:\1.*+|\r?$))*+", re.M)

_JOINER = "\u200d"
_VIRAMA = 9
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))
# Joiners, Hangul vowels and finals, low surrogates, skin tones and the tags of regional flags.
_CONTINUATION = re.compile(
    "[\u200c\u200d\u1160-\u11ff\udc00-\udfff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
)


@dataclass(frozen=True, slots=True)
class _Wrapper:
    """A code block, a table or emphasis: markup that can be repeated on both sides of a cut."""

    whole: range
    body: range
    opening: str
    closing: str = ""
    code_margin: str | None = None
    """What each line starts with, if this is a code block."""


@dataclass(frozen=True, slots=True)
class _Cut:
    chunk: str
    resume_at: int
    reopening: str = ""


def split(markdown: str, limit: int, measure: Callable[[str], int]) -> list[str]:
    """Chunks that are not blank and measure at most `limit`. Only space between them is lost."""
    reach = _WINDOW_CHUNKS * limit
    chunks: list[str] = []
    position, reopening = 0, ""
    while position < len(markdown):
        window = reopening + markdown[position : position + reach]
        rest = _outdented(window) if position else window
        if position + reach >= len(markdown) and measure(rest) <= limit:
            cut: _Cut | None = _Cut(rest, len(window))
        else:
            cut = _Window(window, len(reopening), limit).first_chunk(measure)
        if cut is None:  # the markup alone fills a chunk, so go on without it
            reopening = ""
            continue
        if window[len(reopening) : cut.resume_at].strip():
            chunks.append(cut.chunk)
        position += cut.resume_at - len(reopening)
        reopening = cut.reopening
    return chunks


class _Window:
    """The start of what is left, after `carried` characters of markup that were opened again."""

    def __init__(self, text: str, carried: int, limit: int) -> None:
        self._text, self._carried, self._limit = text, carried, limit
        self._first = len(text) - len(text[carried:].lstrip())
        self._wrappers: list[_Wrapper] = []
        self._unbroken: list[range] = []
        self._scan()

    def first_chunk(self, measure: Callable[[str], int]) -> _Cut | None:
        if self._first >= min(self._limit // 2 + self._carried + 1, len(self._text)):
            return _Cut("", self._first, self._text[: self._carried])
        room = min(self._limit, len(self._text))
        while room > self._first:
            for at in self._places(room):
                cut = self._cut(at)
                if (size := measure(cut.chunk)) <= self._limit:
                    return cut
            at = min(at, room)
            room = max(at // 2, min(at * self._limit // size, at * 15 // 16))
        return None if self._carried else _Cut(self._text[self._first], self._first + 1)

    def _scan(self) -> None:
        position = 0
        while position <= self._limit:
            fence = _FENCE.search(self._text, position)
            self._scan_prose(position, fence.start() if fence else len(self._text))
            if not fence:
                break
            self._wrappers.append(block := _code_block(self._text, fence))
            position = block.whole.stop
        for wrapper in self._wrappers:
            whole, body = wrapper.whole, wrapper.body
            if len(whole) <= self._limit:
                self._unbroken.append(whole)
            # Neither side of a cut may be left with an empty pair of markers.
            self._unbroken += [range(whole.start, body.start + 1), range(body.stop - 1, whole.stop)]

    def _scan_prose(self, start: int, end: int) -> None:
        def matches(pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
            for found in pattern.finditer(self._text, start, end):
                if found.start() > self._limit:
                    return
                yield found

        inline = [range(*found.span()) for found in matches(_INLINE)]
        self._unbroken += inline
        for table in matches(_TABLE):
            rows = range(table.end("head"), table.start() + len(table[0].rstrip()))
            self._wrappers.append(_Wrapper(range(table.start(), rows.stop), rows, table["head"]))
        literal = _inside(inline, self._limit)
        for found in matches(_EMPHASIS):
            if not literal[found.start()]:
                words = range(found.end(1), found.end() - len(found[1]))
                self._wrappers.append(_Wrapper(range(*found.span()), words, found[1], found[1]))

    def _places(self, room: int) -> Iterator[int]:
        """Where to cut, best first. Only what leads the window may reach beyond the room."""
        leading = {span.stop for span in self._unbroken if span.start <= self._first}
        yield from sorted((stop for stop in leading if stop > room), reverse=True)
        kept = [span for span in self._unbroken if span.start > self._first or span.stop <= room]
        barred = _inside(kept, room)
        half = max(self._first, room // 2)
        in_block = any(room in w.body and w.opening.endswith("\n") for w in self._wrappers)
        for boundary, after in (
            (_PARAGRAPH, half),
            (_LINE, self._first if in_block else half),
            (_WORD, half),
            (_LINE, self._first),
            (_WORD, self._first),
        ):
            # The search runs a little past the room, to see what follows a boundary at its edge.
            starts = (found.start() for found in boundary.finditer(self._text, after, room + 16))
            if free := [at for at in starts if after < at <= room and not barred[at]]:
                yield free[-1]
                return
        for at in range(room, self._first, -1):
            if not barred[at] and not _joined(self._text, at):
                yield at
                return
        for at in range(room + 1, min(self._limit, len(self._text)) + 1):
            if not _joined(self._text, at):
                yield at
                break
        yield room

    def _cut(self, at: int) -> _Cut:
        around = [
            wrapper
            for wrapper in self._wrappers
            if wrapper.body.start < at < wrapper.body.stop
            and len(wrapper.opening + wrapper.closing) <= self._limit // 2
        ]
        opening = "".join(wrapper.opening for wrapper in around)
        closing = "".join(wrapper.closing for wrapper in reversed(around))
        head = self._text[_end_of(_BLANK_LINES, self._text, 0) : at]
        if around and (margin := around[0].code_margin) is not None:
            resume_at = _end_of(_GAP_IN_CODE, self._text, at)
            opening += margin if resume_at == at else ""
        else:
            head, resume_at = head.rstrip(), _end_of(_GAP, self._text, at)
        return _Cut(_outdented(head + closing), resume_at, opening)


def _code_block(text: str, fence: re.Match[str]) -> _Wrapper:
    quote, indent, marker = fence["quote"], len(fence["indent"]), fence["marker"]
    closer = re.compile(rf"\n{quote}[ \t]{{0,{indent + 3}}}{marker}{marker[0]}*+[ \t\r]*+$", re.M)
    closed = closer.search(text, fence.end() - 1)
    body_end, end = closed.span() if closed else (len(text), len(text))
    margin = quote + " " * indent
    return _Wrapper(
        whole=range(fence.start(), end),
        body=range(fence.end(), body_end),
        opening=f"{margin}{marker}{fence['info']}\n",
        closing=f"\n{margin}{marker}",
        code_margin=margin,
    )


def _inside(spans: list[range], last: int) -> bytearray:
    """For each position up to `last`, whether a cut there would fall within one of the spans."""
    marks = bytearray(last + 1)
    for span in spans:
        start, stop = span.start + 1, min(span.stop, last + 1)
        if start < stop:
            marks[start:stop] = b"\1" * (stop - start)
    return marks


def _joined(text: str, at: int) -> bool:
    """Whether the code points on both sides of a position are seen as one character."""
    if at == len(text):
        return False
    before, after = text[at - 1], text[at]
    if after in _FLAG_LETTERS:
        return (at - len(text[:at].rstrip(_FLAG_LETTERS))) % 2 == 1
    return (
        before == _JOINER
        or unicodedata.combining(before) == _VIRAMA
        or unicodedata.category(after).startswith("M")
        or _CONTINUATION.match(after) is not None
    )


def _outdented(chunk: str) -> str:
    """Without its parent item, a nested list or fence would be read as indented code."""
    if not (nested := _NESTED_BLOCK.match(chunk)):
        return chunk
    lines = (line.removeprefix(nested[1]) for line in nested[0].split("\n"))
    return "\n".join(lines) + chunk[nested.end() :]


def _end_of(gap: re.Pattern[str], text: str, start: int) -> int:
    found = gap.match(text, start)
    return found.end() if found else start
