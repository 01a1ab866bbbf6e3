"""One conversation with a model, over the anthropic or the openai SDK. Each keeps its provider's own history."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from watchdesk.market.errors import DeskError
from watchdesk.workspace.settings import ModelSettings, Price

UNLISTED_PRICE = Price(input=15, output=75)  # high, so that an unknown price cannot overrun the budget


class ModelError(DeskError):
    """The model could not be reached, refused, or gave nothing usable."""

    passing = False  # whether asking again may help


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str  # JSON


@dataclass(frozen=True)
class Turn:
    text: str
    calls: list[Call]
    problem: str | None  # why the answer cannot be used, though it has to be paid for
    tokens_in: int  # cached ones included
    tokens_out: int
    cache_read: int = 0
    cache_written: int = 0


class Conversation(Protocol):
    def say(self, text: str) -> None: ...

    def report(self, results: Sequence[tuple[Call, str]]) -> None: ...

    def ask(self, seconds: float) -> Turn: ...


def converse(model: ModelSettings, keys: Mapping[str, str], system: str, tools: Sequence[ToolSpec]) -> Conversation:
    key = keys.get(model.key_name)
    if not key and not model.base_url:
        raise ModelError(f"{model.key_name} is not set. Put it in .env.")
    # The SDKs refuse an empty key, and a local server ignores it.
    options = {"api_key": key or "none", "base_url": model.base_url, "max_retries": 0}
    return (_Anthropic if model.provider == "anthropic" else _OpenAI)(model, options, system, tools)


def dollars(model: ModelSettings, turn: Turn) -> float:
    price = model.price
    if price is None:
        if model.is_local:
            return 0
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=turn.tokens_in,
            output_tokens=turn.tokens_out,
            cache_read_tokens=turn.cache_read,
            cache_write_tokens=turn.cache_written,
        )
        try:
            return float(genai_prices.calc_price(usage, model.model).total_price)
        except LookupError:
            price = UNLISTED_PRICE
    return (turn.tokens_in * price.input + turn.tokens_out * price.output) / 1e6


def _failure(model: ModelSettings, error: Exception) -> ModelError:
    body = getattr(error, "body", None)
    detail = body.get("error", body) if isinstance(body, dict) else None
    message = detail.get("message") if isinstance(detail, dict) else None
    status = f"HTTP {code}: " if (code := getattr(error, "status_code", None)) else ""
    advice = f" Check {model.key_name}." if code == 401 else ""
    failure = ModelError(f"{model.model}: {status}{str(message or error)[:300]}{advice}")
    failure.passing = (code is None or code in (408, 429) or code >= 500) and "SpendLimit" not in type(error).__name__
    return failure


class _Anthropic:
    def __init__(self, model: ModelSettings, options: dict[str, Any], system: str, tools: Sequence[ToolSpec]) -> None:
        import anthropic

        self._model, self._client = model, anthropic.Anthropic(**options)
        self._messages: list[Any] = []
        self._request: dict[str, Any] = {"model": model.model, "max_tokens": model.max_tokens, "system": system}
        self._request["cache_control"] = {"type": "ephemeral"}
        if tools:
            self._request["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.schema} for t in tools
            ]

    def say(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def report(self, results: Sequence[tuple[Call, str]]) -> None:
        blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in results]
        self._messages.append({"role": "user", "content": blocks})

    def ask(self, seconds: float) -> Turn:
        import anthropic

        try:
            answer = self._client.messages.create(messages=self._messages, timeout=seconds, **self._request)
            blocks, usage = [block.to_dict() for block in answer.content], answer.usage
            read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
        except anthropic.APIError as error:
            raise _failure(self._model, error) from None
        except (AttributeError, TypeError, ValueError):
            raise ModelError(f"{self._model.model}: the server's answer is not an Anthropic message.") from None
        self._messages.append({"role": "assistant", "content": blocks})  # thinking goes back with its signature
        return Turn(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            [
                Call(block["id"], block["name"], json.dumps(block["input"]))
                for block in blocks
                if block["type"] == "tool_use"
            ],
            None
            if answer.stop_reason in ("end_turn", "tool_use", "stop_sequence")
            else f"it stopped early ({answer.stop_reason})",
            usage.input_tokens + read + written,
            usage.output_tokens,
            read,
            written,
        )


class _OpenAI:
    def __init__(self, model: ModelSettings, options: dict[str, Any], system: str, tools: Sequence[ToolSpec]) -> None:
        import openai

        self._model, self._client = model, openai.OpenAI(**options)
        self._messages: list[Any] = [{"role": "system", "content": system}]
        # OpenAI's reasoning models take only the newer name, and several compatible servers only the older.
        limit = "max_completion_tokens" if self._client.base_url.host == "api.openai.com" else "max_tokens"
        self._request: dict[str, Any] = {"model": model.model, limit: model.max_tokens}
        if tools:
            functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in tools]
            self._request["tools"] = [{"type": "function", "function": function} for function in functions]

    def say(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def report(self, results: Sequence[tuple[Call, str]]) -> None:
        self._messages += [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in results]

    def ask(self, seconds: float) -> Turn:
        import openai

        try:
            answer = self._client.chat.completions.create(messages=self._messages, timeout=seconds, **self._request)
            choice, usage = answer.choices[0], answer.usage
            # Kept whole: DeepSeek wants its reasoning_content back, and Gemini its signatures.
            message = choice.message.to_dict(exclude_none=True)
            calls = self._calls(message)
        except openai.APIError as error:
            raise _failure(self._model, error) from None
        except (AttributeError, TypeError, ValueError, LookupError):
            raise ModelError(f"{self._model.model}: the server's answer is not a chat completion.") from None
        self._messages.append({"content": ""} | {key: value for key, value in message.items() if value})
        text = re.sub(r"(?s)\A.*</think>", "", message.get("content") or "")
        problem = "its reasoning never ended" if "<think>" in text else None
        if choice.finish_reason in ("length", "content_filter") or message.get("refusal"):
            problem = f"it stopped early ({'refusal' if message.get('refusal') else choice.finish_reason})"
        cached = usage and usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
        tokens_in, tokens_out = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
        return Turn(text, calls, problem, tokens_in, tokens_out, cached or 0)

    def _calls(self, message: dict[str, Any]) -> list[Call]:
        requested = message.get("tool_calls") or []
        for index, call in enumerate(requested):
            call["id"] = call.get("id") or f"call_{len(self._messages)}_{index}"
        return [
            Call(call["id"], call["function"]["name"], call["function"].get("arguments") or "{}") for call in requested
        ]
