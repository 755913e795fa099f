"""List prices of requests to an LLM, from the genai-prices package.

The package takes half a second and 25 MB to import, so a server that is never asked for a price does not import it.
"""

import re
from datetime import UTC, date, datetime, time
from functools import cache, lru_cache
from typing import NamedTuple

# us.anthropic.claude-opus-4-6-v1, or an inference profile's ARN that ends in such an id
_BEDROCK_ID = re.compile(r"(arn:aws.*/)?([a-z-]+\.)+[a-z]")


class RequestSums(NamedTuple):
    """The sums over some requests that are all in the same price tier. The tokens are named as in `Usage`."""

    requests: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    hour_cache_write_tokens: int


@lru_cache(4096)  # past days do not change
def cost(llm: str, day: date, sums: RequestSums) -> float | None:
    """Return what the requests cost in US dollars on that day, or None if the LLM has no known price."""
    import genai_prices

    share = 1 / sums.requests
    cache_share = share * (1 - 1e-12)  # or rounding can make the parts add up to more than the input, which is refused
    noon = datetime.combine(day, time(12), UTC)
    try:
        mean = genai_prices.Usage(
            input_tokens=sums.input_tokens / sums.requests,
            output_tokens=sums.output_tokens * share,
            cache_read_tokens=sums.cached_tokens * cache_share,
            cache_write_tokens=sums.cache_write_tokens * cache_share,
            cache_write_1h_tokens=sums.hour_cache_write_tokens * cache_share,
        )
        price = genai_prices.calc_price(mean, llm, provider_id=_seller(llm), genai_request_timestamp=noon)
    except (LookupError, ValueError):  # an unknown LLM, or counts that contradict each other
        return None
    return float(price.total_price * sums.requests)


@cache
def tier_starts(llm: str) -> frozenset[int]:
    """Return the sizes of input above which a request to `llm` has, or once had, another price for every token."""
    import genai_prices
    from genai_prices.types import TieredPrices

    try:
        prices = genai_prices.calc_price(genai_prices.Usage(input_tokens=0), llm, provider_id=_seller(llm)).model.prices
    except LookupError:
        return frozenset()
    price_lists = [period.prices for period in prices] if isinstance(prices, list) else [prices]
    rates = [rate for price_list in price_lists for rate in vars(price_list).values()]
    return frozenset(tier.start for rate in rates if isinstance(rate, TieredPrices) for tier in rate.tiers)


def _seller(llm: str) -> str | None:
    """Return the cloud that an LLM's id belongs to, as genai-prices names it, or None for the maker's own id."""
    if _BEDROCK_ID.match(llm):
        return "aws"
    return "google" if "@" in llm else None  # Vertex: claude-sonnet-4-5@20250929
