"""One conversation with a model, over the anthropic or the openai SDK. Each keeps its provider's own history."""

import json
import math
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

from pydantic import BaseModel

from watchdesk.market.errors import DeskError
from watchdesk.workspace.settings import ModelSettings, Price

UNLISTED_PRICE = Price(input=15, output=75)  # high, so that an unknown price cannot overrun the budget
PROMPT_ROOM = 0.7  # of a model's window; the rest is for its answer
_UNREADABLE = (AttributeError, TypeError, ValueError, LookupError)


class ModelError(DeskError):
    """The model could not be reached, refused, or gave nothing usable."""

    passing = False  # whether asking again may help
    status: int | None = None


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
    request: dict[str, Any]

    def say(self, text: str) -> None: ...

    def show(self, jpegs: Sequence[bytes]) -> None: ...

    def report(self, results: Sequence[tuple[Call, str]]) -> None: ...

    def send(self, seconds: float) -> object:
        """The provider's answer, as plain data."""

    def take(self, answer: Any) -> Turn:
        """Read an answer, fresh or cached, and add it to the history."""


def converse(
    model: ModelSettings,
    keys: Mapping[str, str],
    system: str,
    tools: Sequence[ToolSpec],
    schema: type[BaseModel] | None,
) -> Conversation:
    kind = _Anthropic if model.provider == "anthropic" else _OpenAI
    return kind(model, _key(model, keys), system, tools, schema)


def _key(model: ModelSettings, keys: Mapping[str, str]) -> str:
    key = keys.get(model.key_name)
    if not key and not model.base_url:
        raise ModelError(f"{model.key_name} is not set. Put it in .env.")
    return key or "none"


def transcript(model: ModelSettings, keys: Mapping[str, str], wav: bytes, seconds: float) -> str:
    import openai

    sdk = client("openai", _key(model, keys), model.base_url, model.proxy, model.is_local)
    try:
        file = ("sound.wav", wav, "audio/wav")
        return str(sdk.audio.transcriptions.create(model=model.model, file=file, timeout=seconds).text.strip())
    except openai.APIError as error:
        raise failure(model, error) from None
    except _UNREADABLE:
        raise ModelError(f"{model.model}: the server's answer is not a transcription.") from None


@lru_cache(maxsize=8)
def client(provider: str, key: str, base_url: str | None, proxy: str | None, local: bool) -> Any:
    """The SDKs refuse an empty key, so a local server is given a dummy, which it ignores."""
    from importlib import import_module

    sdk = import_module(provider)
    http = sdk.DefaultHttpxClient(proxy=proxy, trust_env=not local) if proxy or local else None
    return (sdk.Anthropic if provider == "anthropic" else sdk.OpenAI)(
        api_key=key, base_url=base_url, max_retries=0, http_client=http
    )


def tokens_in(request: object) -> int:
    """An estimate: four letters to a token, and a Chinese character to two thirds of one. A JPEG is 300."""
    text = re.sub(r"/9j/[\w+/=]{100,}", "x" * 1200, json.dumps(request, ensure_ascii=False, default=str))
    return round(len(text) / 4 + (len(text.encode()) - len(text)) / 5)


def dollars(model: ModelSettings, turn: Turn) -> float:
    price = model.price
    if price is None:
        if model.is_local:
            return 0
        import genai_prices

        cached = {"cache_read_tokens": turn.cache_read, "cache_write_tokens": turn.cache_written}
        usage = genai_prices.Usage(input_tokens=turn.tokens_in, output_tokens=turn.tokens_out, **cached)
        try:
            return float(genai_prices.calc_price(usage, model.model).total_price)
        except LookupError:
            price = UNLISTED_PRICE
    return (turn.tokens_in * price.input + turn.tokens_out * price.output) / 1e6


def failure(model: ModelSettings, error: Exception) -> ModelError:
    body, code = getattr(error, "body", None), getattr(error, "status_code", None)
    detail = body.get("error", body) if isinstance(body, dict) else None
    message = detail.get("message") if isinstance(detail, dict) else None
    advice = f" Check {model.key_name}." if code == 401 else ""
    advice += " Its settings give a temperature." * (code == 400 and model.temperature is not None)
    problem = ModelError(f"{model.model}: {f'HTTP {code}: ' if code else ''}{str(message or error)[:300]}{advice}")
    out_of_money = "SpendLimit" in type(error).__name__ or "insufficient_quota" in str(body)
    problem.status, problem.passing = code, (code is None or code in (408, 429) or code >= 500) and not out_of_money
    return problem


def _truncated(request: object, counted: int) -> str | None:
    """Ollama and the like cut a prompt to their window without a word, and then count just that many tokens."""
    window, sent = 2 ** round(math.log2(max(counted, 2048))), tokens_in(request)
    # `sent` is an estimate, so a count that is only near a window needs a wider gap.
    if abs(counted / window - 1) < 0.02 and sent > counted * (1.1 if window - counted in (0, 1) else 1.5):
        return f"the server truncated a prompt of about {sent:,} tokens to {counted:,}; give it a larger context"
    return None


def _longest_answer(model: ModelSettings) -> int:
    """vLLM refuses a request whose prompt and longest answer together exceed the window."""
    return min(model.max_tokens, int((1 - PROMPT_ROOM) * model.window)) if model.context_tokens else model.max_tokens


class _Anthropic:
    def __init__(
        self, model: ModelSettings, key: str, system: str, tools: Sequence[ToolSpec], schema: type[BaseModel] | None
    ) -> None:
        self._model, self._key = model, key
        # One cache mark after the tools and system prompt, which runs share, and one that follows the conversation.
        cached = {"cache_control": {"type": "ephemeral"}}
        self.request: dict[str, Any] = {
            "model": model.model,
            "max_tokens": _longest_answer(model),
            "messages": [],
            "system": [{"type": "text", "text": system} | cached],
        }
        if tools:
            self.request |= cached | {
                "tools": [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in tools]
            }
        if schema:
            from anthropic import transform_schema

            self.request["output_config"] = {
                "format": {"type": "json_schema", "schema": compact(transform_schema(schema), nulls=True)}
            }

    def say(self, text: str) -> None:
        self.request["messages"].append({"role": "user", "content": text})

    def show(self, jpegs: Sequence[bytes]) -> None:
        sources = ({"type": "base64", "media_type": "image/jpeg", "data": b64encode(jpeg).decode()} for jpeg in jpegs)
        blocks = [{"type": "image", "source": source} for source in sources]
        self.request["messages"].append({"role": "user", "content": blocks})

    def report(self, results: Sequence[tuple[Call, str]]) -> None:
        blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in results]
        self.request["messages"].append({"role": "user", "content": blocks})

    def send(self, seconds: float) -> object:
        import anthropic

        sdk = client("anthropic", self._key, self._model.base_url, self._model.proxy, self._model.is_local)
        try:
            return sdk.messages.create(timeout=seconds, **self.request).to_dict(mode="json", warnings=False)
        except anthropic.APIError as error:
            raise failure(self._model, error) from None
        except _UNREADABLE:
            return None

    def take(self, answer: Any) -> Turn:
        try:
            blocks, usage, stop = answer["content"], answer["usage"], answer["stop_reason"]
            read, written = (usage.get(f"cache_{name}_input_tokens") or 0 for name in ("read", "creation"))
            text = "".join(block["text"] for block in blocks if block["type"] == "text")
            calls = [
                Call(block["id"], block["name"], json.dumps(block["input"]))
                for block in blocks
                if block["type"] == "tool_use"
            ]
            counted, tokens_out = usage["input_tokens"] + read + written, usage["output_tokens"]
        except _UNREADABLE:
            raise ModelError(f"{self._model.model}: the server's answer is not an Anthropic message.") from None
        problem = (
            _truncated(self.request, counted)
            if stop in ("end_turn", "tool_use", "stop_sequence")
            else f"it stopped early ({stop})"
        )
        if blocks:  # thinking goes back with its signature, and an empty turn would be refused
            self.request["messages"].append({"role": "assistant", "content": blocks})
        return Turn(text, calls, problem, counted, tokens_out, read, written)


class _OpenAI:
    def __init__(
        self, model: ModelSettings, key: str, system: str, tools: Sequence[ToolSpec], schema: type[BaseModel] | None
    ) -> None:
        self._model, self._key, self._schema = model, key, schema and compact(schema.model_json_schema())
        # OpenAI's reasoning models take only the newer name, and several compatible servers only the older.
        limit = "max_completion_tokens" if "api.openai.com" in (model.base_url or "api.openai.com") else "max_tokens"
        self.request: dict[str, Any] = {
            "model": model.model,
            limit: _longest_answer(model),
            "messages": [{"role": "system", "content": system}],
        }
        if model.temperature is not None:
            self.request["temperature"] = model.temperature
        if tools:
            functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in tools]
            self.request["tools"] = [{"type": "function", "function": function} for function in functions]
        if schema:
            self.request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": schema.__name__, "schema": self._schema},
            }
            if model.model.startswith("deepseek-"):
                self._plain_json()

    def _plain_json(self) -> None:
        """For a server with no json_schema. Its json_object wants the word "json" in the prompt."""
        self.request["response_format"] = {"type": "json_object"}
        self.request["messages"][0]["content"] += (
            f"\nAnswer with one json object of this schema: {json.dumps(self._schema)}"
        )

    def say(self, text: str) -> None:
        self.request["messages"].append({"role": "user", "content": text})

    def show(self, jpegs: Sequence[bytes]) -> None:
        urls = (f"data:image/jpeg;base64,{b64encode(jpeg).decode()}" for jpeg in jpegs)
        parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        self.request["messages"].append({"role": "user", "content": parts})

    def report(self, results: Sequence[tuple[Call, str]]) -> None:
        self.request["messages"] += [
            {"role": "tool", "tool_call_id": call.id, "content": text} for call, text in results
        ]

    def send(self, seconds: float) -> object:
        import openai

        sdk = client("openai", self._key, self._model.base_url, self._model.proxy, self._model.is_local)
        try:
            return sdk.chat.completions.create(timeout=seconds, **self.request).to_dict(mode="json", warnings=False)
        except openai.APIError as error:
            if not (
                isinstance(error, openai.BadRequestError)
                and "json_schema" in self.request.get("response_format", ())
                and re.search("response_format|json_schema", str(error))
            ):
                raise failure(self._model, error) from None
        except _UNREADABLE:
            return None
        self._plain_json()
        return self.send(seconds)

    def take(self, answer: Any) -> Turn:
        try:
            choice, usage = answer["choices"][0], answer.get("usage") or {}
            # Kept whole: DeepSeek wants its reasoning_content back, and Gemini its signatures.
            message = {"content": ""} | {
                key: value for key, value in choice["message"].items() if value or key == "reasoning_content"
            }
            calls, text = self._calls(message), re.sub(r"(?s)\A.*</think>", "", message["content"])
        except _UNREADABLE:
            raise ModelError(f"{self._model.model}: the server's answer is not a chat completion.") from None
        counted, stop = (
            usage.get("prompt_tokens") or tokens_in(self.request),
            "refusal" if message.get("refusal") else choice.get("finish_reason"),
        )
        problem = "its reasoning never ended" if "<think>" in text else _truncated(self.request, counted)
        self.request["messages"].append(message)
        cached = (
            (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
        )
        stopped = f"it stopped early ({stop})" if stop in ("length", "content_filter", "refusal") else None
        return Turn(
            text, calls, stopped or problem, counted, usage.get("completion_tokens") or tokens_in(message), cached
        )

    def _calls(self, message: dict[str, Any]) -> list[Call]:
        requested = message.get("tool_calls") or []
        for index, call in enumerate(requested):
            call["id"] = call.get("id") or f"call_{len(self.request['messages'])}_{index}"
        return [
            Call(call["id"], call["function"]["name"], call["function"].get("arguments") or "{}") for call in requested
        ]


def compact(schema: Any, *, nulls: bool = False) -> Any:
    """A JSON schema without what only costs tokens: titles and, unless `nulls`, the null of an optional value."""
    if isinstance(schema, list):
        return [compact(each, nulls=nulls) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if not nulls and len(choices := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        schema = {key: value for key, value in schema.items() if key != "anyOf"} | choices[0]
    noise = [
        key
        for key, value in schema.items()
        if (key == "title" and isinstance(value, str)) or (key == "default" and value in (None, ""))
    ]
    return {key: compact(value, nulls=nulls) for key, value in schema.items() if key not in noise}
