"""Many text files with one header, parsed as one. The header is worked out once, and polars uses every core."""

import io
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import polars as pl

from localagent.errors import InputError
from localagent.panel.log import Log
from localagent.panel.options import ReadOptions
from localagent.panel.read.dates import looks_like_date
from localagent.panel.read.delimited import Layout, as_utf8, layout_of, read_body, with_title
from localagent.panel.read.header import DATE_COLUMNS, Header
from localagent.panel.read.sheet import Sheet

MOST_TEMPLATES = 8


@dataclass(frozen=True, eq=False)
class Template:
    """How one file is laid out, and the test for whether another is laid out the same."""

    layout: Layout
    encoding: str
    lines: list[bytes]
    """Those above the data, and then its first row."""

    @cached_property
    def stock(self) -> bytes | None:
        """The one stock that a second header row names, as yfinance writes it."""
        stocks = set(self.layout.header.symbols or ()) - {""}
        return stocks.pop().encode() if len(stocks) == 1 else None

    def split(self, raw: bytes) -> tuple[list[bytes], bytes] | None:
        """Another file's lines above the data, and its data."""
        data = self._as_utf8(raw)
        lines = list(islice(io.BytesIO(data), len(self.lines)))
        if len(lines) < len(self.lines) or not all(map(self._are_alike, self.lines[:-1], lines)):
            return None
        if self._shape(lines[-1]) != self._own_shape:
            return None
        body = data[sum(map(len, lines[:-1])) :]
        return lines[:-1], body if body.endswith(b"\n") else body + b"\n"

    def header_of(self, heading: list[bytes]) -> Header:
        header = self.layout.header
        if header.symbols and (stock := next(filter(None, map(self._stock_in, self.lines, heading)), None)):
            return replace(header, symbols=[symbol and stock.decode() for symbol in header.symbols])
        return header

    def _as_utf8(self, raw: bytes) -> bytes:
        for encoding in ("utf-8-sig", self.encoding):
            try:
                return raw if raw.isascii() else raw.decode(encoding).encode()
            except UnicodeError:
                continue
        return b""

    def _are_alike(self, own: bytes, line: bytes) -> bool:
        if own == line:
            return True
        if self.layout.header.symbols:
            return bool(self._stock_in(own, line))
        # A title may name the stock. The header below it must be the same.
        return self._is_title(own) and self._is_title(line) and not self._is_title(self.lines[-2])

    def _is_title(self, line: bytes) -> bool:
        return max(line.count(self.layout.separator.encode()), line.count(b"\t")) < 2

    def _stock_in(self, own: bytes, line: bytes) -> bytes | None:
        if not self.stock or self.stock not in own.rstrip().split(self.layout.separator.encode()):
            return None
        stock = line.rstrip().rpartition(self.layout.separator.encode())[2]
        cells = (text.rstrip().split(self.layout.separator.encode()) for text in (own, line))
        return stock if [stock if cell == self.stock else cell for cell in next(cells)] == next(cells) else None

    @cached_property
    def _own_shape(self) -> tuple[int, bool]:
        return self._shape(self.lines[-1])

    def _shape(self, line: bytes) -> tuple[int, bool]:
        cells = line.decode(errors="replace").rstrip("\r\n").split(self.layout.separator)
        # Quoted cells may hold separators. Without a header, nothing else tells that the columns are the same.
        width = 0 if b'"' in line and self.layout.skipped else len(cells)
        return width, any(looks_like_date(cell.strip()) for cell in cells[:DATE_COLUMNS])


def read_alike(files: dict[int, tuple[bytes, str, str]], options: ReadOptions, log: Log) -> dict[int, Sheet]:
    """`files` holds each one's bytes, label and stem. What is odd in any way is left out, to be read by itself."""
    templates: list[Template] = []
    parts: dict[Template, dict[int, tuple[list[bytes], bytes]]] = defaultdict(dict)
    attempts = MOST_TEMPLATES
    for at, (raw, _, _) in files.items():
        found = next(((template, split) for template in templates if (split := template.split(raw))), None)
        if not found and attempts:
            attempts -= 1
            if (template := _template(raw, options, log)) and (split := template.split(raw)):
                templates.append(template)
                found = template, split
        if found:
            parts[found[0]][at] = found[1]
    sheets: dict[int, Sheet] = {}
    for template, members in parts.items():
        sheets |= _read_together(template, members, files, log) if len(members) > 1 else {}
    return sheets


def _template(raw: bytes, options: ReadOptions, log: Log) -> Template | None:
    try:
        data, encoding = as_utf8(raw, options.encoding, log)
        layout = layout_of(data, options)
    except InputError:
        return None
    lines = list(islice(io.BytesIO(data), layout.skipped + 1))
    return Template(layout, encoding, lines) if len(lines) > layout.skipped else None


def _read_together(
    template: Template,
    members: dict[int, tuple[list[bytes], bytes]],
    files: dict[int, tuple[bytes, str, str]],
    log: Log,
) -> dict[int, Sheet]:
    layout = template.layout
    counts = [body.count(b"\n") for _, body in members.values()]
    places = log.places_in([files[at][1] for at in members], layout.skipped + 1, counts)
    data = layout.tidied(b"".join(body for _, body in members.values()))
    try:
        cells = read_body(data, replace(layout, skipped=0), lambda _: places, log)
    except (InputError, pl.exceptions.ShapeError):  # The second is a line break inside quotes.
        return {}
    sheets, offset = {}, 0
    for (at, (heading, _)), count in zip(members.items(), counts, strict=True):
        sheet = Sheet(*files[at][1:], template.header_of(heading), cells.slice(offset, count), layout.decimal)
        sheets[at] = with_title(sheet, heading[0] if heading else b"")
        offset += count
    return sheets
