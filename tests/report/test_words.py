import ast
import re
import tomllib
from pathlib import Path

import pytest

import localagent
from localagent.report.words import Words

PACKAGE = Path(localagent.__file__).parent
CHINESE = tomllib.loads((PACKAGE / "report/chinese_warnings.toml").read_text(encoding="utf-8"))


def sentences(path):
    """What the file warns of, with a pattern for each blank."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("warn", "warn_about", "repaired"):
            text = node.args[-1]
        else:
            text = node.value if isinstance(node, ast.Yield) and path.name == "cautions.py" else None
        pieces = text.values if isinstance(text, ast.JoinedStr) else [text]
        words = "".join(piece.value if isinstance(piece, ast.Constant) else "{}" for piece in pieces)
        if re.search("[a-z]", words):
            yield ".*".join(map(re.escape, words.split("{}")))


def test_every_warning_about_the_data_or_the_scores_has_its_chinese():
    paths = [*(PACKAGE / "panel").rglob("*.py"), PACKAGE / "scoring/cautions.py"]
    found = [sentence for path in paths for sentence in sentences(path)]
    assert len(found) > 70
    assert [sentence for sentence in found if not any(re.match(sentence, english) for english in CHINESE)] == []


def test_each_translation_is_the_one_that_its_own_english_finds():
    for english, chinese in CHINESE.items():
        blanks = {name: f"x{place}" for place, name in enumerate(re.findall(r"{(\w+)}", english))}
        assert set(re.findall(r"{(\w+)}", chinese)) == blanks.keys()
        blanks |= {"n": "1,200", "m": "7", "date": "2024-01-02"}
        assert Words("zh").if_known(english.format_map(blanks)) == chinese.format_map(blanks)


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        (
            "Left out 3 rows with no close, as halted days (first: bars (1).csv, row 12).",
            "没有收盘价的 3 行按停牌略去（首个：bars (1).csv 第 12 行）。",
        ),
        (
            "The volume of 9 stocks ('{n}', 'B', 'C' and 6 more) was in other units than the rest, and was rescaled to "
            "match.",
            "9 只股票（'{n}', 'B', 'C' 及另外 6 个）的 volume 与其余数据单位不同，已换算一致。",
        ),
        ("A model's own reason {0}", "A model's own reason {0}"),
    ],
)
def test_the_parts_of_a_warning_are_translated_and_the_users_text_is_not(english, chinese):
    assert Words("zh").if_known(english) == chinese
    assert Words("en").if_known(english) == english


def test_the_price_basis_names_its_sources():
    basis = "as traded, adjusted from 'pre_close' and gaps beyond the price limit"
    assert Words("zh").price_basis(basis) == "按实际成交价，复权依据：'pre_close'、超出涨跌停幅度的跳空"
