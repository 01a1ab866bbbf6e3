"""Investors' posts. Each fetch samples the newest page: a busy stock has thousands a day. No author is kept."""

import re
from collections.abc import Sequence
from datetime import datetime

from watchdesk.market.calendar import ZONES
from watchdesk.market.clock import stamp
from watchdesk.perception.connectors.base import Connector, Query, Rows
from watchdesk.perception.connectors.health import Trouble

_MENTION = re.compile(r"@(?![\d.]+(?![A-Za-z0-9_]))[\w-]+")  # "@150" is a price


def _posts(query: Query, publisher: str, posts: Sequence[tuple[datetime, str, str, str | None]]) -> Rows:
    """From the time, text, address and poster's own label of each."""
    row = {"symbol": query.symbols[0], "kind": "social", "publisher": publisher}
    return [
        row | {"published_at": stamp(at), "title": _MENTION.sub("@…", text), "url": url, "summary": label}
        for at, text, url, label in posts
        if at.date() >= query.since and text.strip()
    ]


class StockTwits(Connector):
    category = "social"
    kinds = {"social": ("US",)}
    interval = 2.0

    async def social(self, query: Query) -> Rows:
        response = await self.get(f"https://api.stocktwits.com/api/2/streams/symbol/{query.instrument.code}.json")
        posts = [
            (
                datetime.fromisoformat(post["created_at"]),
                post["body"],
                f"https://stocktwits.com/message/{int(post['id'])}",
                (post["entities"].get("sentiment") or {}).get("basic"),
            )
            for post in response.json()["messages"]
        ]
        return _posts(query, "StockTwits", posts)


class Guba(Connector):
    """EastMoney's 股吧. Its `bullish_bearish` field is not read, since the meaning of its codes is not established."""

    category = "social"
    kinds = {"social": ("CN",)}
    interval = 5.0

    async def social(self, query: Query) -> Rows:
        code = query.instrument.code
        response = await self.get(
            "https://gbapi.eastmoney.com/webarticlelist/api/Article/Articlelist",
            params={"code": code, "sorttype": 0, "p": 1, "ps": 40}  # by the time of posting, not of the last reply
            | {"deviceid": "watchdesk", "version": 200, "product": "Guba", "plat": "Web"},
            headers={"Referer": "https://guba.eastmoney.com/"},
        )
        if response.text.lstrip().startswith("<") and "身份核实" in response.text:
            raise Trouble("blocked", "it asks for an identity check")
        answer = response.json()
        if answer["rc"] != 1:
            raise Trouble("empty" if answer["me"] == "到底啦" else "server_error", str(answer["me"]))
        posts = [
            (
                datetime.fromisoformat(post["post_publish_time"]).replace(tzinfo=ZONES["CN"]),
                post["post_title"],
                f"https://guba.eastmoney.com/news,{code},{int(post['post_id'])}.html",
                None,
            )
            for post in answer["re"] or ()
            # The list also carries articles, announcements, and posts pinned from other boards.
            if int(post["post_type"]) == 0 and post["stockbar_code"] == code
        ]
        return _posts(query, "东方财富股吧", posts)
