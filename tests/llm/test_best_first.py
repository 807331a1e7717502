import numpy as np
import pytest

from localagent.agent.loop import Decoding
from localagent.agent.turn import Message
from localagent.llm.best_first import MAX_DRAFTS, Draft, weighed_drafts
from localagent.llm.decoding import sampled
from localagent.llm.model import GgufModel
from localagent.llm.options import ModelOptions

ARGUMENTS = '"action_input":{'
# Greedy choice gives "ax" (0.24), but "bz" (0.4) is likelier.
MISLEADING = {"": {"a": 0.6, "b": 0.4}, "a": {"x": 0.4, "y": 0.35, "z": 0.25}, "b": {"z": 1.0}}


def drafts(chances, opening=ARGUMENTS, asked=None):
    def draft_from(tokens):
        text = bytes(tokens).decode()
        if asked is not None:
            asked.append(text)
        if text not in chances:
            return Draft(tokens, opening + text, None)
        logits = np.full(128, -np.inf, np.float32)
        logits[list(map(ord, chances[text]))] = np.log(list(chances[text].values()))
        return Draft(tokens, opening + text, logits)

    return draft_from


def likeliest(draft_from, cost, hasty=False):
    return weighed_drafts(draft_from, cost, hasty=hasty)[0].text


def free(text):
    return 0.0


def test_the_likeliest_whole_beats_the_likeliest_first_token():
    assert sampled(drafts(MISLEADING), np.random.default_rng(0), 0) == ARGUMENTS + "ax"
    assert likeliest(drafts(MISLEADING), free) == ARGUMENTS + "bz"


@pytest.mark.parametrize(("nats", "ending"), [(0.1, "bz"), (4.0, "ay")])
def test_a_cost_is_weighed_against_likelihood(nats, ending):
    assert likeliest(drafts(MISLEADING), lambda text: nats * (text[-1] != "y")) == ARGUMENTS + ending


def test_a_hasty_search_takes_the_first_draft_that_costs_nothing():
    assert likeliest(drafts(MISLEADING), free, hasty=True) == ARGUMENTS + "ax"
    assert likeliest(drafts(MISLEADING), lambda text: 4.0 * (text[-1] == "x"), hasty=True) == ARGUMENTS + "bz"


def test_each_draft_is_told_with_its_surprise():
    told = {each.text[-2:]: np.exp(-each.surprise) for each in weighed_drafts(drafts(MISLEADING), free)}
    assert told == pytest.approx({"ax": 0.24, "ay": 0.21, "az": 0.15, "bz": 0.4})


def test_the_action_is_chosen_greedily():
    assert likeliest(drafts(MISLEADING, opening=""), free) == "ax"


def test_a_sure_model_writes_one_draft():
    asked = []
    likeliest(drafts({"": {"a": 0.95, "b": 0.05}, "a": {"x": 0.95, "y": 0.05}}, asked=asked), free)
    assert asked == ["", "a", "ax"]


def test_a_model_in_doubt_stops_after_a_few_drafts():
    even, costed = dict.fromkeys("abcd", 0.25), []
    likeliest(drafts(dict.fromkeys(["", *even], even)), lambda text: costed.append(text) or 1.0)
    assert len(costed) == MAX_DRAFTS


def test_a_real_model_rewinds_to_an_alternative(general_gguf):
    grammar = r"""start: "{\"thought\":\"\",\"action\":\"say\",\"action_input\":{\"day\":\"" DAY "day\"}}"
DAY: "Mon" | "Fri" | "Sun"
"""
    model, messages = GgufModel(general_gguf, ModelOptions(threads=1)), [Message("user", "Name a day of the week.")]
    greedy = model.write(messages, grammar, Decoding())
    refusing = Decoding(cost=lambda turn: 50.0 * (turn == greedy))
    other = model.write(messages, grammar, refusing)
    assert other.action_input != greedy.action_input
    assert (model.write(messages, grammar, refusing), model.write(messages, grammar, Decoding())) == (other, greedy)
