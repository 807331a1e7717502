from localagent.agent.scripted import ScriptedModel
from localagent.agent.turn import Turn

FINISH = ("finish", {"name": "f1"})


def apply(formula, name="f1"):
    return "apply", {"formula": formula, "name": name}


def turns(*pairs):
    """An exception among the pairs is raised in its turn."""
    for pair in pairs:
        if isinstance(pair, BaseException):
            raise pair
        yield Turn(thought="", action=pair[0], action_input=pair[1])


def scripted(*pairs):
    return ScriptedModel(turns(*pairs))
