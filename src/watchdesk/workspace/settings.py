"""watchdesk.yaml."""

from datetime import timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from watchdesk.market.instrument import Market
from watchdesk.market.report import Language
from watchdesk.workspace import yamlfile
from watchdesk.workspace.fields import AsList, Lower, MarketName, Period, Share, Symbol, Url, Words
from watchdesk.workspace.paths import Workspace
from watchdesk.workspace.yamlfile import Strict

MAIN_INDICES: dict[Market, tuple[str, ...]] = {
    "CN": ("000300.SH", "000001.SH", "399006.SZ"),
    "HK": ("^HSI",),
    "US": ("^SPX", "^NDX"),
}


class Price(Strict):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ModelSettings(Strict):
    provider: Annotated[Literal["anthropic", "openai"], Lower]
    model: str
    base_url: Url | None = None
    api_key_env: str | None = None
    max_tokens: int = Field(8000, gt=0)
    timeout: Period = timedelta(minutes=4)
    price: Price | None = None

    @property
    def key_name(self) -> str:
        return self.api_key_env or f"{self.provider.upper()}_API_KEY"


class Models(Strict):
    heavy: ModelSettings | None = None
    light: ModelSettings | None = None
    daily_budget_usd: float = Field(5, ge=0)

    @property
    def tiers(self) -> list[ModelSettings]:
        return [tier for tier in (self.heavy, self.light) if tier]


class Telegram(Strict):
    owner_id: int | None = None
    base_url: Url = "https://api.telegram.org"
    proxy: Url | None = None


class Sentinel(Strict):
    fall: Share = Field(0.05, gt=0)
    index_fall: Share = Field(0.03, gt=0)
    step: Share = Field(0.05, gt=0)
    poll: Period = timedelta(seconds=10)
    indices: dict[MarketName, Annotated[tuple[Symbol, ...], AsList]] = Field(default_factory=dict)

    def indices_of(self, market: Market) -> tuple[str, ...]:
        """The first is the market's benchmark."""
        return self.indices.get(market, MAIN_INDICES[market])


class Publish(Strict):
    telegram_channel: str | None = None


class Settings(Strict):
    language: Annotated[Language, Lower] = "en"
    timezone: str = "Asia/Shanghai"
    watchlist: Words = ()
    models: Models = Field(default_factory=Models)
    telegram: Telegram = Field(default_factory=Telegram)
    sentinel: Sentinel = Field(default_factory=Sentinel)
    publish: Publish = Field(default_factory=Publish)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as Asia/Shanghai or America/New_York") from None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


def load_settings(workspace: Workspace) -> Settings:
    return yamlfile.read(workspace.file("watchdesk.yaml")).validate(Settings)
