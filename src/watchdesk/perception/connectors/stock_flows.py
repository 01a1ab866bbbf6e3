"""Money flow into an A-share by size of order. "Main" is large and extra-large together."""

from datetime import date

from watchdesk.market.calendar import calendar
from watchdesk.market.instrument import Instrument
from watchdesk.perception.connectors.base import Query, Rows
from watchdesk.perception.connectors.daily import DailyFigures
from watchdesk.perception.connectors.health import Trouble

_MEASURES = [f"{size}_net_inflow" for size in ("main", "small", "medium", "large", "extra_large")]
_MOST_DAYS = 1000
_PATIENCE = 5  # sessions


class _Flows(DailyFigures):
    kinds = {"flows": ("CN",)}

    def covers(self, kind: str, instrument: Instrument) -> bool:
        return instrument.board != "b"

    def _days_wanted(self, query: Query) -> int:
        sessions = calendar("CN")
        return min(sessions.count(query.since, sessions.day_of(self.now)) + 1, _MOST_DAYS)

    def _flows(self, query: Query, lines: list[list[str]]) -> Rows:
        """From lines of a day and its `_MEASURES`."""
        if not lines:
            raise Trouble("empty")
        return [
            row
            for text, *values in lines
            if (day := date.fromisoformat(text)) >= query.since
            for row in self.at_close("CN", query.symbols[0], day, "CNY", dict(zip(_MEASURES, values, strict=True)))
        ]


class SinaFlows(_Flows):
    async def flows(self, query: Query) -> Rows:
        code = query.instrument.exchange.lower() + query.instrument.code
        response = await self.get(
            "https://vip.stock.finance.sina.com.cn/quotes_service/api/json_v2.php/MoneyFlow.ssl_qsfx_lscjfb",
            params={"daima": code, "page": 1, "num": self._days_wanted(query), "sort": "opendate", "asc": 0},
            headers={"Referer": "https://finance.sina.com.cn"},
        )
        lines = []
        for day in response.json() or ():
            small, medium, large, extra_large = (day[f"r{size}_net"] for size in (3, 2, 1, 0))
            main = "" if {large, extra_large} & {None, ""} else f"{float(large) + float(extra_large):.2f}"
            lines.append([day["opendate"], main, small, medium, large, extra_large])
        return self._flows(query, lines)


class EastMoneyFlows(_Flows):
    interval = 10.0  # push2his blocks an address after a short burst

    def covers(self, kind: str, instrument: Instrument) -> bool:
        """Vendors classify trades differently, so a short outage of another source is left as a gap, not filled."""
        sessions = calendar("CN")
        since = sessions.before(sessions.day_of(self.now), _PATIENCE).day
        stored = self.view.series([instrument.symbol], _MEASURES[0], since)
        return super().covers(kind, instrument) and (not stored or stored[-1]["source"] == self.name)

    async def flows(self, query: Query) -> Rows:
        secid = f"{int(query.instrument.exchange == 'SH')}.{query.instrument.code}"
        response = await self.get(
            "https://push2his.eastmoney.com/api/qt/stock/fflow/daykline/get",
            params={"secid": secid, "klt": 101, "lmt": self._days_wanted(query)}
            | {"fields1": "f1,f2,f3,f7", "fields2": "f51,f52,f53,f54,f55,f56"},
        )
        if (data := response.json()["data"]) is None:
            raise Trouble("unknown_symbol")
        return self._flows(query, [line.split(",") for line in data["klines"]])
