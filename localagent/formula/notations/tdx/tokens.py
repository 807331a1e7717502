"""Cutting a TongDaXin formula into tokens. Names come out in capitals, and a quoted reference is a name."""

import re
from collections.abc import Iterator

from localagent.formula.tokens import PLAIN, SYMBOLS, Token

WIDE = r"[^\x00-\xa0\s≤≥≠‘’“”]"
WORD = rf"(?:[\w%]|{WIDE})++"
NAME = rf"(?:\d{{6}}\$|\d++(?={WIDE})|(?![\d%])){WORD}(?:[.$#]++{WORD})*+(?:!(?!=))?"
TOKEN = re.compile(
    rf"""(?P<space>\s+|\{{[^}}]*+\}}|(?<![\w)])//[^\r\n]*+)
    |["“”](?P<quoted>{WORD}(?:[.$#]++{WORD})++|[A-Za-z]++)["“”]
    |(?P<string>'[^'\r\n]*+'|["“”][^"“”\r\n]*+["“”]|[‘’][^‘’\r\n]*+[‘’])
    |(?P<name>{NAME})
    |(?P<number>(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)
    |(?P<unclosed>\{{[\s\S]*)
    |(?P<symbol>:[ \t]*=|[<>=!]=|<>|&&|\|\||.)""",
    re.VERBOSE,
)


def tokens_of(text: str) -> Iterator[Token]:
    opens_line = False
    for found in TOKEN.finditer(text.translate(PLAIN)):
        kind = found.lastgroup or "symbol"
        spelling = found[kind].upper()
        if kind == "space":
            opens_line |= "\n" in spelling or "\r" in spelling
            continue
        if kind in ("name", "quoted") and not spelling.isprintable():
            kind = "symbol"
        if kind == "symbol" or spelling in ("AND", "OR"):
            kind, spelling = "symbol", SYMBOLS.get(spelling, "".join(spelling.split()))
        yield Token("name" if kind == "quoted" else kind, spelling, found.start(), opens_line)
        opens_line = False
    yield Token("end", "", len(text))
