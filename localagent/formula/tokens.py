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
    rf"""(?P<space>\s+|\\\r?\n)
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


def tokens_of(text: str) -> Iterator[Token]:
    """Every token, then one of kind `end`. What stands between quotes is kept as typed."""
    plain, start = text.translate(PLAIN), 0
    while found := STRING.match(text, start) or TOKEN.match(plain, start):
        if found.re is STRING:
            yield Token("string", found[0], start)
        elif found.lastgroup == "name":
            yield Token("name", unicodedata.normalize("NFKC", found[0]), start)
        elif found.lastgroup != "space":
            yield Token(found.lastgroup or "symbol", SYMBOLS.get(found[0], found[0]), start)
        start = found.end()
    yield Token("end", "", start)
