from dataclasses import replace

from localagent.agent.loop import react
from localagent.agent.scripted import ScriptedModel
from localagent.agent.turn import Turn
from localagent.assistant.session import Session
from localagent.catalogue.entries import indicator
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from localagent.request.reading import read_request

FINISH = ("finish", {"name": "f1"})


def apply(formula, name="f1"):
    return "apply", {"formula": formula, "name": name}


def turns(*pairs):
    """An exception among the pairs is raised in its turn."""
    for pair in pairs:
        if isinstance(pair, BaseException):
            raise pair
        yield pair if isinstance(pair, Turn) else Turn(thought="", action=pair[0], action_input=pair[1])


def scripted(*pairs):
    return ScriptedModel(turns(*pairs))


def session_for(panel, request="", earlier=None, hints=True):
    scope = replace(Scope.of(panel), indicators=indicator)
    return Session(Engine(panel), scope, read_request(request, scope), earlier and parse(earlier, scope), hints)


def played(session, *pairs, max_steps=16):
    """The observations of these turns."""
    model = scripted(*pairs)
    return [step.observation for step in react(lambda tools: model.write(), session, min(max_steps, len(pairs)))]
