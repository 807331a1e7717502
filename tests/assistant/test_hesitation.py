import math

from localagent.agent.turn import Turn
from localagent.assistant.hesitation import Hesitation
from localagent.formula.checker import Scope
from localagent.formula.parser import parse

SCOPE = Scope(("open", "close", "volume"), ())


def doubts(chances):
    hesitation = Hesitation()
    for formula, chance in chances.items():
        hesitation.note(Turn(thought="", action="apply", action_input={"formula": formula}), -math.log(chance))
    return hesitation.doubts(parse("close * volume", SCOPE), SCOPE)


def test_a_sure_formula_passes():
    assert doubts({"close * volume": 0.98, "close / volume": 0.01}) == []


def test_an_unsure_one_names_its_likeliest_rival():
    chances = {"close * volume": 0.4, "open": 0.05, "close / volume": 0.2, "close * (": 0.3}
    assert doubts(chances) == ["the model was unsure of it, and also considered close / volume."]


def test_two_spellings_of_one_formula_are_no_hesitation():
    assert doubts({"close * volume": 0.49, "volume * close": 0.49}) == []


def test_a_model_that_tells_no_chances_is_not_doubted():
    assert doubts({}) == []
