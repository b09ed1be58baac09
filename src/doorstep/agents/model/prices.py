"""What a request can cost at most, and what it did cost, in micro-dollars."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices
from pydantic_ai.usage import RequestUsage

from doorstep import clock, money
from doorstep.agents.model.settings import ModelSettings
from doorstep.errors import ConfigError


@dataclass(frozen=True, slots=True)
class Rates:
    """Micro-dollars per token, which is the same number as dollars per million tokens."""

    input: Decimal
    output: Decimal
    per_request: int = 0

    def most(self, input_tokens: int, output_tokens: int) -> int:
        return self.per_request + math.ceil(self.input * input_tokens + self.output * output_tokens)

    def affordable_output(self, input_tokens: int, wanted: int, funds: int | None) -> int:
        """The highest output limit, up to `wanted`, that the funds pay for beside the input."""
        if funds is None or self.most(input_tokens, wanted) <= max(funds, 0):
            return wanted
        left = funds - self.most(input_tokens, 0)
        return int(left / self.output) if left > 0 else 0

    def highest(self, input_tokens: int) -> "Rates":
        return self

    def cost(self, usage: RequestUsage) -> int:
        return self.most(usage.input_tokens, usage.output_tokens)


class Tariff(Protocol):
    def highest(self, input_tokens: int) -> Rates:
        """The dearest rates that can apply to a request with up to that much input."""

    def cost(self, usage: RequestUsage) -> int: ...


@dataclass(frozen=True, slots=True)
class ListedTariff:
    model: ModelInfo

    def highest(self, input_tokens: int) -> Rates:
        prices = self.prices_now()
        # Some providers write to their cache unasked, and charge more for that than for input.
        reading = (prices.input_mtok, prices.cache_write_mtok)
        writing = (prices.output_mtok, prices.output_reasoning_mtok)
        return Rates(
            input=max(_dearest_tier(price, input_tokens) for price in reading),
            output=max(_dearest_tier(price, input_tokens) for price in writing),
            per_request=money.micros(_dearest_tier(prices.requests_kcount, input_tokens) / 1000),
        )

    def cost(self, usage: RequestUsage) -> int:
        return money.micros(self.prices_now().calc_price(Usage.from_raw(usage))["total_price"])

    def prices_now(self) -> ModelPrice:
        return self.model.get_prices(clock.utc(clock.now()), {"service_tier": "default"})


def find_tariff(settings: ModelSettings) -> Tariff:
    if settings.cost_per_run is not None:
        return Rates(Decimal(0), Decimal(0))  # the run is charged as a whole
    if settings.price:
        return Rates(settings.price.input, settings.price.output)
    provider, _, name = settings.model.partition(":")
    unknown = ConfigError(
        f"The price of `{settings.model}` is not known. State it in USD per million tokens, as in"
        " `price = { input = 0, output = 0 }`, or state `cost_per_run`."
    )
    try:
        # Another server's prices go by its address, whatever it calls its models.
        _, model = get_snapshot().find_provider_model(
            name, None, None if settings.base_url else provider, settings.base_url
        )
    except LookupError:
        raise unknown from None
    tariff = ListedTariff(model)
    if tariff.prices_now().output_mtok is None:
        raise unknown
    return tariff


def _dearest_tier(price: Decimal | TieredPrices | None, input_tokens: int) -> Decimal:
    if isinstance(price, TieredPrices):
        return max([price.base, *(tier.price for tier in price.tiers if tier.start < input_tokens)])
    return price or Decimal(0)
