import io

import pytest

KDJ = "未成熟:=(C-LLV(L,N))/(HHV(H,N)-LLV(L,N))*100;\r\nK:SMA(未成熟,3,1);\r\nD:SMA(K,3,1);\r\nJ:3*K-2*D;"


def test_prints_only_the_formula_on_stdout(cli):
    result = cli("export", "-rank(1 / cap)", "--to", "brain")
    assert result.stdout == "-rank(1 / cap)\n"
    assert "ranks run from 0 to 1" in result.stderr


def test_takes_a_catalogue_name_without_data(cli):
    assert "def factor(bars" in cli("export", "earnings_yield", "--to", "python", "--json").json["text"]


def test_prints_nothing_wrong(cli):
    assert "one stock at a time" in cli("export", "rank(close)", "--to", "tdx", "--json").json["error"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_formula_from_a_file(cli, tmp_path, small_data, encoding):
    (tmp_path / "kdj.txt").write_bytes(KDJ.encode(encoding))
    result = cli("eval", tmp_path / "kdj.txt", "--param", "N=9", "--data", small_data, "--json").json
    assert (result["dialect"], result["line"]) == ("tdx", "J")
    assert result["lines"][0].startswith("未成熟 = (close - ts_min(low, 9))")


def test_a_formula_from_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"A:MA(C,5);\nB:MA(C,9);")))
    assert cli("export", "-", "--line", "a", "--to", "qlib").stdout == "Mean($close, 5)\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.txt"], "no file absent.txt"),
        (["MA(C,N)", "--param", "N"], "--param N=9"),
        (["C", "--dialect", "x"], "tdx"),
    ],
)
def test_bad_input(cli, arguments, message):
    assert message in cli("export", *arguments, "--to", "qlib", "--json").json["error"]
