"""From a wish to trade to the exact order that the owner is asked to confirm."""

import hashlib
from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Side = Literal["buy", "sell"]
Origin = Literal["agent", "owner"]
MAX_SHARES = 10**9


class Idea(BaseModel):
    """What an agent or the owner asks for. It has no field that could approve anything."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    symbol: str = Field(max_length=40)
    side: Side
    quantity: int = Field(gt=0, le=MAX_SHARES, description="shares")
    reasons: str = Field("", max_length=600)
    wrong_if: str = Field("", max_length=300, description="what would prove the idea wrong")


class Order(BaseModel):
    """A limit order for one day. Prices are ten-thousandths."""

    model_config = ConfigDict(frozen=True)

    account: str
    symbol: str
    side: Side
    quantity: int
    limit: int

    @property
    def signed_quantity(self) -> int:
        return self.quantity if self.side == "buy" else -self.quantity

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class Proposal(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    idea: Idea
    order: Order
    origin: Origin
    reference: int  # the price that the owner was shown, or 0 when there was none
    priced_on: date | None
    run: str | None = None  # whose report and facts led to it
