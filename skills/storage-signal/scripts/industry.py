"""Breadth, relative strength, trend and unusual movers of a basket. Nothing here is particular to one industry."""

import csv
import json
import math
import os
from itertools import pairwise
from pathlib import Path
from statistics import median, pstdev

import yaml

MONTH, TREND, USUAL = 20, 50, 60  # sessions
CLEAR_LEAD, UNUSUAL = 0.02, 2.5  # over the benchmark in a month; in usual daily moves
WORDS = {
    "en": {
        "lead": "{title}: {verdict}. {rising} of {count} names rose over the past month",
        "excess": ", and the median name is {excess} against its benchmark",
        "stop": ".",
        "leading": "leading the market",
        "lagging": "lagging the market",
        "mixed": "no clear lead or lag",
        "unknown": "no benchmark to compare with",
        "market": "- {market}: median {day} on the day and {month} over the month",
        "benchmark": ", against {change} for {name}",
        "trend": "- Trend: {above} of {count} are above their MA50",
        "movers": "## Unusual moves",
        "mover": "- {name} {day}, {size} its usual move",
        "short": "- Too little history to judge: {names}",
        "none": "No name in the basket has a month of prices up to the last session.",
        **{"CN": "A-shares", "HK": "Hong Kong", "US": "US"},
    },
    "zh": {
        "lead": "{title}：{verdict}。{count} 只中有 {rising} 只近一个月上涨",
        "excess": "，相对各自基准的中位数为 {excess}",
        "stop": "。",
        "leading": "强于大盘",
        "lagging": "弱于大盘",
        "mixed": "强弱不明",
        "unknown": "缺少可比较的基准",
        "market": "- {market}：中位数当日 {day}，近一个月 {month}",
        "benchmark": "，同期{name} {change}",
        "trend": "- 趋势：{count} 只中有 {above} 只在 MA50 之上",
        "movers": "## 异动",
        "mover": "- {name} {day}，为平常波动的 {size}",
        "short": "- 历史太短，无法判断：{names}",
        "none": "篮子中没有一只股票有截至最近交易日的一个月价格。",
        **{"CN": "A股", "HK": "港股", "US": "美股"},
    },
}

DATA = Path(os.environ["DATA_DIR"])
run = json.loads((DATA / "run.json").read_bytes())
basket = yaml.load((Path(os.environ["SKILL_DIR"]) / "data/basket.yaml").read_bytes(), yaml.BaseLoader)
words, facts, closes = WORDS[run["language"]], {}, {}
with (DATA / "bars.csv").open(encoding="utf-8") as file:
    for bar in csv.DictReader(file):
        closes.setdefault(bar["symbol"], {})[bar["day"]] = float(bar["close"])


def fact(measure, value, unit, period, symbol=None):
    facts[key := f"n{len(facts)}"] = {
        "symbol": symbol,
        "measure": measure,
        "value": value,
        "unit": unit,
        "period": period,
    }
    return f"{{{key}}}"


def change(symbol, days, count):
    prices = closes.get(symbol, {})
    if len(days) > count and days[-1] in prices and days[-1 - count] in prices:
        return prices[days[-1]] / prices[days[-1 - count]] - 1
    return None


def measure(symbol, days, benchmark):
    """None without a price on the last session and a month before it."""
    if (month := change(symbol, days, MONTH)) is None:
        return None
    prices = closes[symbol]
    recent = [prices[day] for day in days[-TREND:] if day in prices]
    steps = [math.log(prices[b] / prices[a]) for a, b in pairwise(days[-USUAL - 2 : -1]) if a in prices and b in prices]
    day, usual = change(symbol, days, 1), pstdev(steps) if len(steps) >= MONTH - 5 else 0
    return {
        "symbol": symbol,
        "span": (days[-1 - MONTH], days[-1]),
        "day": day,
        "month": month,
        "excess": None if benchmark is None else month - benchmark,
        "above": recent[-1] > sum(recent) / TREND if len(recent) == TREND else None,
        "size": abs(day) / usual if day is not None and usual else 0,
    }


def known(names, key):
    return [name[key] for name in names if name[key] is not None]


def span(names):
    return f"{min(name['span'][0] for name in names)}/{max(name['span'][1] for name in names)}"


def market_line(code, names, index, benchmark):
    days, last = known(names, "day"), names[0]["span"][1]
    day = fact("basket_change", median(days), "change", last) if days else "–"
    month = fact("basket_change_20d", median(known(names, "month")), "change", span(names))
    line = words["market"].format(market=words[code], day=day, month=month)
    if benchmark is None:
        return line
    figure = fact("change_20d", benchmark, "change", span(names), index)
    return line + words["benchmark"].format(name=run["names"][index], change=figure)


def finding(names):
    """A lead counts only when it is both large and shared by most names."""
    excess, period = known(names, "excess"), span(names)
    middle, ahead = (median(excess), sum(each > 0 for each in excess) / len(excess)) if excess else (0, 0)
    leads, lags = middle >= CLEAR_LEAD and ahead >= 0.6, middle <= -CLEAR_LEAD and ahead <= 0.4
    text = words["lead"].format(
        title=basket["title"][run["language"]],
        verdict=words["leading" if leads else "lagging" if lags else "mixed" if excess else "unknown"],
        rising=fact("names_rising", sum(name["month"] > 0 for name in names), "count", period),
        count=fact("names_measured", len(names), "count", period),
    )
    if excess:
        text += words["excess"].format(excess=fact("basket_excess_20d", middle, "change", period))
    return text + words["stop"]


def mover_line(name):
    symbol, last = name["symbol"], name["span"][1]
    day, size = (
        fact("change", name["day"], "change", last, symbol),
        fact("move_size", name["size"], "times", last, symbol),
    )
    return words["mover"].format(name=run["names"][symbol], day=day, size=size)


def report():
    names, lines, short = [], [], []
    for code, market in run["markets"].items():
        days, benchmark = market["sessions"], change(market["benchmark"], market["sessions"], MONTH)
        found = {symbol: measure(symbol, days, benchmark) for symbol in market["symbols"]}
        short += [run["names"][each] for each, name in found.items() if not name and change(each, days, 0) is not None]
        if members := list(filter(None, found.values())):
            names += members
            lines.append(market_line(code, members, market["benchmark"], benchmark))
    if not names:
        return {"no_data": words["none"]}
    if above := known(names, "above"):
        last = span(names).partition("/")[2]
        counts = fact("names_above_ma50", sum(above), "count", last), fact("names_measured", len(above), "count", last)
        lines.append(words["trend"].format(above=counts[0], count=counts[1]))
    if short:
        lines.append(words["short"].format(names=", ".join(short)))
    if movers := sorted((name for name in names if name["size"] >= UNUSUAL), key=lambda name: -name["size"]):
        lines += [words["movers"], *map(mover_line, movers[:5])]
    return {"lines": [finding(names), *lines], "facts": facts}


print(json.dumps(report()))
