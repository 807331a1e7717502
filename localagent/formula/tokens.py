"""Cutting a formula into numbers, strings, names and symbols."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

# One character for one, so that places stay true. Chinese keyboards type the first kind; papers print the rest.
PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("、。−–—×∗÷\u200b\ufeff", ",.---**/  ")
SYMBOLS = {"≤": "<=", "≥": ">=", "≠": "!="}

STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|[‘’＇][^‘’＇\n]*[‘’＇]|[“”＂][^“”＂\n]*[“”＂]""")
LETTER = r"(?:\w|[^\x00-\x9f\s≤≥≠‘’“”])"
TOKEN = re.compile(
    rf"""(?P<space>\s+|\\\r?\n|(?<!\S)\#.*)
    |(?P<number>(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<symbol>(?:and|or|not)(?!{LETTER})|\*\*|[<>=!]=|&&|\|\||//)
    |(?P<name>(?:\$|(?i:IndClass)\.)?{LETTER}+)
    |.""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    opens_line: bool = False


def tokens_of(text: str) -> Iterator[Token]:
    """Every token, then one of kind `end`. What stands between quotes is kept as typed."""
    plain, start, opens_line = text.translate(PLAIN), 0, False
    while found := STRING.match(text, start) or TOKEN.match(plain, start):
        if found.lastgroup == "space":
            opens_line |= found[0].isspace() and ("\n" in found[0] or "\r" in found[0])
        else:
            kind = "string" if found.re is STRING else found.lastgroup or "symbol"
            spelling = unicodedata.normalize("NFKC", found[0]) if kind == "name" else SYMBOLS.get(found[0], found[0])
            yield Token(kind, spelling, start, opens_line)
            opens_line = False
        start = found.end()
    yield Token("end", "", start)
