"""Telling which notation a formula is in, and a pasted formula from a request in words."""

import re
from collections.abc import Mapping

from localagent.formula.checker import FormulaError, Scope
from localagent.formula.notations.constants import simplified
from localagent.formula.operators import OPERATORS
from localagent.formula.parser import DIALECTS, Attempt, Parsed, notation_of
from localagent.formula.printer import to_text
from localagent.formula.shorthands import expanded
from localagent.formula.tokens import PLAIN, Token
from localagent.formula.tree import Name, Node, parts

AUTO = "auto"
LONGEST_QUOTED = 70
FOREIGN_SIGNS = ("^", "?", ":", "&", "&&", "|", "||", "!", "~", ".", "{")
SIGNS_OF_A_FORMULA = re.compile(r"\w\s*\(|[*/+<>=^$]|\s-\s|^\s*-")
# Unlike high-volume or low-pe, these are no words.
PRICE_DIFFERENCE = re.compile(r"(?i)\s*(open|high|low|close|vwap)(\s*-\s*(open|high|low|close|vwap))+\s*")
SURELY_A_FORMULA = re.compile(r":=|\w:[^;]*\w\(.*;\s*$")
QLIB_FIELD = re.compile(r"\$(open|high|low|close|volume|vwap)\b")
# For the model to read: Chinese, two operands side by side, or pandas and Pine Script.
PROSE = re.compile(
    r"(?i)[\u3400-\u9fff]|(?<!\band)(?<!\bor)(?<!\bnot)(?<=[\w)%]) +(?!(and|or)\b)[\w$]|\.[a-z_]+\(|\b(df|ta|np)[.[]"
)
# What would pass for the name of a TongDaXin line, were it not the only place that gives the window.
WINDOW_IN_A_TITLE = re.compile(r"[^:;\d]*(\d+)个?[日天周月][^:;]*:(?!=)(?!.*\b\1\b)[^;]*")
# Made of our names alone, and yet no slip: a quoted indicator, a keyword, or the largest of three columns.
OTHERS_HABITS = re.compile(r'"\w+\.\w+"|\bscale\s*=|\b(max|min)\((\s*[a-z]\w*\s*,){2}')


class UnreadableFormula(FormulaError):
    """Some notation knows the text for its own, and yet it cannot be computed as it stands."""


def read_formula(
    text: str,
    scope: Scope,
    dialect: str = AUTO,
    parameters: Mapping[str, float] | None = None,
    line: str | None = None,
) -> Parsed:
    """With no dialect named: ours if it is, or else whatever all the notations that accept it agree on."""
    if dialect != AUTO:
        return Attempt(text, scope, dialect, parameters, line).parsed()
    proper, stretched, refused = list[Parsed](), list[Parsed](), list[tuple[Attempt, FormulaError]]()
    for name in DIALECTS:
        attempt = Attempt(text, scope, name, parameters, line)
        try:
            parsed = attempt.parsed()
        except FormulaError as error:
            ours = not attempt.foreign and _is_in_our_words(attempt.reader.tokens, scope.defining(attempt.parameters))
            if ours and not OTHERS_HABITS.search(text):
                raise  # It is a slip, such as 1 < close < 2, which another notation would read as something else.
            refused.append((attempt, error))
            continue
        if not attempt.foreign:
            return parsed
        (stretched if attempt.foreign.stretched else proper).append(parsed)
    if not (accepted := proper or stretched):
        raise _likeliest(refused)
    capitals = text.isupper()
    accepted.sort(key=lambda parsed: (capitals and parsed.dialect not in ("tdx", "gtja"), parsed.dialect == "qlib"))
    meanings: dict[Node, list[Parsed]] = {}
    for parsed in accepted:
        meanings.setdefault(simplified(expanded(parsed.program.result)), []).append(parsed)
    if len(meanings) > 1:
        choices = "; ".join(map(_choice, meanings.values()))
        raise UnreadableFormula(f"the notations differ on what this means, so name one: {choices}")
    return accepted[0]


def pasted(text: str, scope: Scope) -> Parsed | None:
    """The formula that a request is, or None for words. Text that is surely a formula, yet is refused, raises."""
    plain = text.translate(PLAIN)
    if not (SIGNS_OF_A_FORMULA.search(plain) or PRICE_DIFFERENCE.fullmatch(plain)) or WINDOW_IN_A_TITLE.fullmatch(
        plain
    ):
        return None
    try:
        parsed = read_formula(text, scope)
    except FormulaError as error:
        claimed = isinstance(error, UnreadableFormula) or QLIB_FIELD.search(plain)
        if SURELY_A_FORMULA.search(plain[:2000]) or (claimed and not PROSE.search(plain)):
            raise
        return None
    reads_data = any(isinstance(part, Name) for part in parts(expanded(parsed.program.result)))
    return parsed if reads_data or "()" in plain else None


def _is_in_our_words(tokens: list[Token], scope: Scope) -> bool:
    opening = (Token("symbol", ";", 0), *tokens)
    steps = {
        name.text
        for before, name, after in zip(opening, tokens, tokens[1:], strict=False)
        if after.text == "=" and (before.text == ";" or name.opens_line)
    }
    known = {*OPERATORS, *scope.defined, *steps}
    return all(
        (token.text in scope or token.text in known) if token.kind == "name" else token.text not in FOREIGN_SIGNS
        for token in tokens
    )


def _likeliest(refused: list[tuple[Attempt, FormulaError]]) -> FormulaError:
    """The error of the notation that read furthest, and ours unless another did better."""

    def progress(pair: tuple[Attempt, FormulaError]) -> tuple[int, bool]:
        reader, foreign = pair[0].reader, pair[0].foreign
        return reader.ahead.start, bool(foreign and foreign.recognised)

    attempt, error = best = max(refused, key=progress)
    if not attempt.foreign:
        return error
    kind = UnreadableFormula if progress(best)[1] else FormulaError
    return kind(f"read as {notation_of(attempt.dialect)}: {error}")


def _choice(agreeing: list[Parsed]) -> str:
    formula = to_text(agreeing[0].program.result)
    names = " or ".join(parsed.dialect for parsed in agreeing)
    return f"--dialect {names}" + (f" gives {formula}" if len(formula) <= LONGEST_QUOTED else "")
