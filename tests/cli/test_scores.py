import click
import pytest

from localagent.cli.common import console
from localagent.cli.scores import analysis_options, show_analysis
from localagent.errors import InputError
from localagent.scoring.analysis import AnalysisOptions
from tests.scoring.markets import analysed, rough_market


@click.command()
@analysis_options
def command(analysis):
    return analysis


def options_from(line):
    return command.main(line.split(), standalone_mode=False)


def test_flags_become_options():
    assert options_from("") == AnalysisOptions()
    given = options_from("--rebalance daily --cost-bps 2.5 --quantiles 10 --control 行业 --control log(cap)")
    assert given == AnalysisOptions(rebalance="daily", cost_bps=2.5, quantiles=10, controls=("行业", "log(cap)"))


@pytest.mark.parametrize("line", ["--cost-bps -1", "--cost-bps nan", "--quantiles 1", "--quantiles 1000"])
def test_a_bad_value_names_its_flag(line):
    with pytest.raises(InputError, match=line.split()[0]):
        options_from(line)


def test_the_summary_shows_controls_as_typed(capsys):
    analysis = analysed("noise", rough_market(), controls=("sector=='[red]'",))
    show_analysis(console(), analysis)
    shown = capsys.readouterr().out
    assert f"{analysis.metrics.rank_ic:.4f}" in shown
    assert "sector=='[red]'" in shown


def test_without_scores_only_coverage_is_shown(capsys):
    show_analysis(console(), analysed("close", rough_market(stocks=1)))
    assert capsys.readouterr().out.split()[:2] == ["Coverage", "100.0%;"]
