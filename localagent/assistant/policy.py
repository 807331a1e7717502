"""How each kind of model is asked for its next turn. All run in the same loop, with the same tools."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from localagent.agent.loop import Decoding, Exchange, Model, Policy
from localagent.agent.scripted import ScriptedModel
from localagent.agent.tools import Mistake, Tool, any_of, literal, turn_grammar
from localagent.agent.turn import Abridged, Message, Prompt, Turn
from localagent.assistant import prompt, specialist
from localagent.assistant.grammar import formula_rules
from localagent.assistant.names import callable_entries
from localagent.assistant.search_tools import SearchBench
from localagent.assistant.session import Session
from localagent.assistant.thoughts import FOR_TOOL, JOIN, WHOLE, Thought, step_thoughts, thought_for
from localagent.errors import InputError
from localagent.request.reading import Reading

_NATS_A_DOUBT = 4.0
_NATS_A_MISTAKE = 12.0


@dataclass(frozen=True)
class Brief:
    """What a policy is told of a run."""

    bench: Session | SearchBench
    reading: Reading
    earlier: str | None = None
    """The factor that the request follows up, as the model is to see it."""
    hints: bool = True
    seed: int = 0
    temperature: float = 0.0


def policy_for(model: Model, brief: Brief) -> Policy:
    if isinstance(model, ScriptedModel):
        return lambda tools: model.write()
    return (General if model.prompt_version is None else Specialist)(model, brief)


class _ModelPolicy(ABC):
    hasty: bool
    surprise_weight: float

    def __init__(self, model: Model, brief: Brief) -> None:
        self.model, self.brief, self.bench = model, brief, brief.bench
        self.searching = isinstance(brief.bench, SearchBench)
        self._thoughts: dict[str, Thought] = {}
        """Those that this turn may have, as the model spells them."""

    @abstractmethod
    def prompt(self) -> Prompt: ...

    @abstractmethod
    def narrowed(self, tools: Sequence[Tool]) -> list[Tool]:
        """The tools that this kind of model is offered, with the thoughts and arguments that it may give them."""

    @abstractmethod
    def spelling(self, thought: Thought) -> str: ...

    def __call__(self, tools: Sequence[Tool]) -> Turn:
        transcript, brief = self.bench.transcript, self.brief
        barred = [each.turn for place, each in enumerate(transcript, 1) if each.failed or place == len(transcript)]
        # An action without a free argument can be barred only as a whole.
        spent = {turn.action for turn in barred[-1:] if turn.action_input.keys() <= {"name"}}
        tools = self.narrowed([tool for tool in tools if tool.name not in spent] or tools)
        steps = list(self.bench.written) if isinstance(self.bench, Session) else []
        entries = callable_entries(brief.reading) if brief.hints else []
        rules = formula_rules(self.bench.scope, steps, entries) if any(tool.rules for tool in tools) else ""
        decoding = Decoding(
            seed=(brief.seed, len(transcript)),
            temperature=brief.temperature,
            barred=[turn.deed for turn in barred],
            cost=self._cost if brief.hints else lambda turn: 0.0,
            hasty=self.hasty,
            surprise_weight=self.surprise_weight,
        )
        turn = self.model.write(self.prompt(), turn_grammar(tools, rules), decoding)
        thought = self._thoughts.get(turn.thought)
        return turn.model_copy(update={"thought": thought.text}) if thought else turn

    def _thinking(self, tool: Tool, thoughts: Sequence[Thought], **rules: str) -> Tool:
        spellings = {self.spelling(thought): thought for thought in thoughts}
        self._thoughts |= spellings
        return replace(tool, thought=any_of(spellings), rules=tool.rules | rules)

    def _cost(self, turn: Turn) -> float:
        if isinstance(self.bench, SearchBench):
            return self.bench.cost(turn)
        if turn.action != "apply":
            return 0.0
        try:
            doubts = self.bench.draft_doubts(turn.action_input["formula"], self._thoughts[turn.thought].clauses)
        except Mistake:
            return _NATS_A_MISTAKE
        return _NATS_A_DOUBT * len(doubts)


class General(_ModelPolicy):
    """Any instruction-tuned model, which is told what to do and shown examples."""

    hasty = True  # To it, a shorter formula is nearly always likelier.
    surprise_weight = 1 / 3  # It was never taught our spelling, so it hesitates over right formulas too.

    def prompt(self) -> Prompt:
        """It forgets the oldest steps if the context is full."""
        steps = [exchange.step for exchange in self.bench.transcript]
        for forgotten in range(len(steps) + 1):
            if self.model.fits(messages := [*self._opening, *prompt.exchanges(steps[forgotten:])]):
                return messages
        raise InputError("the prompt and the request do not fit in the model's context: raise --context-size")

    def narrowed(self, tools: Sequence[Tool]) -> list[Tool]:
        if not isinstance(session := self.bench, Session):
            return list(tools)
        if answer := self._undoubted_answer(session):  # Asked to go on, it would only spoil it.
            finish = Tool.of(session.finish)
            return [self._thinking(finish, [FOR_TOOL["finish"]], name=literal(answer))]
        return [
            self._thinking(tool, list(step_thoughts(session)), name=literal(session.next_name))
            if tool.name == "apply"
            else self._thinking(tool, [thought_for(tool.name)])
            for tool in tools
        ]

    def spelling(self, thought: Thought) -> str:
        return thought.text

    def _undoubted_answer(self, session: Session) -> str | None:
        last = session.transcript[-1] if session.transcript and self.brief.hints else None
        if last is None or last.failed or last.turn.thought not in (WHOLE.text, JOIN.text):
            return None
        name = last.turn.action_input["name"]
        return None if session.doubts(name) else name

    @cached_property
    def _opening(self) -> list[Message]:
        brief = self.brief
        request = prompt.request_message(brief.reading, self.bench.scope, brief.earlier, self.searching, brief.hints)
        return [*prompt.standing_messages(self.bench, self.searching), request]


class Specialist(_ModelPolicy):
    """Our own model, which was trained on the way through a request and needs no instructions."""

    hasty = False
    surprise_weight = 1.0

    def prompt(self) -> Prompt:
        brief = self.brief
        opening = specialist.opening(brief.reading, self.bench.scope, brief.earlier, self.searching, brief.hints)
        spellings = {thought.text: spelling for spelling, thought in self._thoughts.items()}
        # A failed step is left out, because the model would copy it.
        turns = (each.turn.model_copy(update={"thought": spellings[each.turn.thought]}) for each in self._taken())
        passages = Abridged([[opening], *map(specialist.passage_of, turns)], specialist.pieces_of)
        if not self.model.fits(passages):
            raise InputError("the request does not fit in the model's context: raise --context-size")
        return passages

    def narrowed(self, tools: Sequence[Tool]) -> list[Tool]:
        offered = {tool.name: tool for tool in tools}
        chosen = self._building(self.bench, offered) if isinstance(self.bench, Session) else self._searching(offered)
        if "decline" in offered and not (self._taken() and chosen):
            reasons = any_of(specialist.REASONS.values() if chosen else [specialist.GIVING_UP])
            chosen.append(self._thinking(offered["decline"], [FOR_TOOL["decline"]], reason=reasons))
        return chosen

    def spelling(self, thought: Thought) -> str:
        return thought.short

    def _building(self, session: Session, offered: dict[str, Tool]) -> list[Tool]:
        taken, steps, chosen = self._taken(), list(session.written), []
        settled = bool(taken) and taken[-1].turn.thought in (WHOLE.text, JOIN.text)
        fresh = [thought for thought, is_fresh in step_thoughts(session).items() if is_fresh]
        if "apply" in offered and fresh and not settled:
            chosen.append(self._thinking(offered["apply"], fresh, name=literal(session.next_name)))
        if "finish" in offered and (not chosen or session.steps_of(steps[-1]) == steps):
            chosen.append(self._thinking(offered["finish"], [FOR_TOOL["finish"]], name=literal(session.best_step())))
        return chosen

    def _searching(self, offered: dict[str, Tool]) -> list[Tool]:
        if "propose" in offered and (len(self._taken()) < specialist.PROPOSALS or "refine" not in offered):
            return [self._thinking(offered["propose"], [WHOLE])]
        return [self._thinking(offered[name], [FOR_TOOL[name]]) for name in ("refine", "finish") if name in offered][:1]

    def _taken(self) -> list[Exchange]:
        return [each for each in self.bench.transcript if "formula" in each.turn.action_input and not each.failed]
