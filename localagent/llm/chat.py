"""Messages become tokens through the GGUF's own chat template."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import jinja2
import llama_cpp
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from localagent.agent.turn import Message
from localagent.errors import InputError

Batch = tuple[int, ...]

_SLOT = "\ue000{}\ue000"
_SLOTS = re.compile("\ue000([0-9]+)\ue000")


class _Timeless(Jinja2ChatFormatter):
    @staticmethod
    def strftime_now(f: str) -> str:
        # Some templates print today's date, which would make tomorrow's run differ.
        return datetime(2025, 1, 1).strftime(f)


class ChatTemplate:
    def __init__(self, llama: llama_cpp.Llama) -> None:
        template = llama.metadata.get("tokenizer.chat_template")
        if not template:
            raise InputError(f"{llama.model_path} has no chat template: use an instruction-tuned model")
        self._llama = llama
        self._vocabulary: Any = llama_cpp.llama_model_get_vocab(llama.model)
        self._format = _Timeless(template, self._text_of(llama.token_eos()), self._text_of(llama.token_bos()))

    def render(self, messages: Sequence[Message]) -> list[str]:
        """The template's own text and the messages' contents, alternating."""
        slots = [Message(message.role, _SLOT.format(index)) for index, message in enumerate(messages)]
        try:
            text = self._without_thinking(self._fill(slots))
        except (ValueError, jinja2.TemplateError) as error:
            raise InputError(f"the chat template of {self._llama.model_path} cannot be used: {error}") from error
        return [messages[int(part)].content if index % 2 else part for index, part in enumerate(_SLOTS.split(text))]

    def batches(self, messages: Sequence[Message]) -> list[Batch]:
        """The prompt's tokens, cut at the end of each message.

        Quantised logits depend on where batches are cut. Cutting at places that the prompt alone decides makes a
        reused prefix identical to a fresh one.
        """
        batches: list[list[int]] = [[]]
        for token in self._tokens(self.render(messages)):
            if batches[-1] and llama_cpp.llama_vocab_is_eog(self._vocabulary, batches[-1][-1]):
                batches.append([])
            batches[-1].append(token)
        return [tuple(batch) for batch in batches]

    def _without_thinking(self, text: str) -> str:
        """Some templates leave the model thinking whatever they are told, and it would take its JSON for musing."""
        if text.rstrip().endswith("<think>"):
            return f"{text.rstrip()}\n\n</think>\n\n"
        if text.endswith("<|start|>assistant"):
            return f"{text}<|channel|>final<|message|>"
        return f"{text}<think>\n\n</think>\n\n" if text.endswith("<｜Assistant｜>") else text

    def _fill(self, messages: Sequence[Message]) -> str:
        turns: Any = [{"role": message.role, "content": message.content} for message in messages]
        try:
            return self._format(messages=turns, enable_thinking=False).prompt
        except ValueError:
            if messages[0].role != "system":
                raise
        system, first, *rest = messages  # Gemma's template, for one, has no system role.
        return self._fill([Message("user", f"{system.content}\n\n{first.content}"), *rest])

    def _tokens(self, parts: Sequence[str]) -> list[int]:
        """Only the template may emit markers: `<|im_end|>` or `<think>` in a request stays text."""
        tokens: list[int] = []
        plain = ""
        for index, part in enumerate(parts):
            for token in () if index % 2 else self._tokenize(part, special=True):
                if self._is_marker(token):
                    before, _, part = part.partition(self._text_of(token))
                    tokens += [*self._as_text(plain + before), token]
                    plain = ""
            plain += part
        tokens += self._as_text(plain)
        beginning = self._llama.token_bos()
        if llama_cpp.llama_vocab_get_add_bos(self._vocabulary) and tokens[:1] != [beginning]:
            tokens.insert(0, beginning)
        return tokens

    def _as_text(self, text: str) -> list[int]:
        """llama.cpp finds a vocabulary's added tokens even in plain text, but not across a cut."""
        tokens = []
        for token in self._tokenize(text):
            if self._is_marker(token) and len(marker := self._text_of(token)) > 1:
                tokens += [*self._tokenize(marker[0]), *self._as_text(marker[1:])]
            else:
                tokens.append(token)
        return tokens

    def _is_marker(self, token: int) -> bool:
        kind = llama_cpp.llama_vocab_get_attr(self._vocabulary, token)
        added = kind & llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED and self._text_of(token).startswith(("<", "["))
        return bool(kind & llama_cpp.LLAMA_TOKEN_ATTR_CONTROL or added)

    def _tokenize(self, text: str, special: bool = False) -> list[int]:
        return self._llama.tokenize(text.encode(), add_bos=False, special=special) if text else []

    def _text_of(self, token: int) -> str:
        return "" if token < 0 else llama_cpp.llama_vocab_get_text(self._vocabulary, token).decode()
