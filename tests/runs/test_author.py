"""Which models are steered, and what the user hears of their drafts."""

import math

import pytest

from localagent.agent.scripted import ScriptedModel
from localagent.runs.author import Author
from localagent.runs.job import Job, Setup
from localagent.runs.market import Market
from localagent.runs.mine import Run
from tests.scripted import FINISH, apply, turns

RIGHT, WRONG = "ts_mean(volume, 20)", "ts_mean(volume, 30)"


@pytest.fixture
def mined(small_market, tmp_path):
    def mine(*, specialist, hints=True, chance=0.99):
        costs = []

        def weighing(cost, on_draft=None):
            for draft, its_chance in zip(turns(apply(RIGHT), apply(WRONG)), (chance, 1 - chance), strict=True):
                costs.append(cost(draft))
                if on_draft:
                    on_draft(draft, -math.log(its_chance))
            return model

        model = ScriptedModel(turns(apply(RIGHT), FINISH))
        job, author = Job(request="20-day average volume", hints=hints), Author(model, None, specialist, weighing)
        result = Run(job, Market(Setup(), small_market), author, tmp_path).execute()
        return costs, [warning for warning in result.warnings if "unsure" in warning]

    return mine


@pytest.mark.parametrize("specialist", [True, False])
def test_the_requests_numbers_steer_any_model_unless_hints_are_off(mined, specialist):
    (right, wrong), _ = mined(specialist=specialist)
    assert right == 0 < wrong
    assert not any(mined(specialist=specialist, hints=False)[0])


def test_only_an_unsure_specialist_earns_a_warning(mined):
    (warning,) = mined(specialist=True, chance=0.55)[1]
    assert warning.endswith(f"also considered {WRONG}.")
    assert mined(specialist=True)[1] == mined(specialist=False, chance=0.55)[1] == []
