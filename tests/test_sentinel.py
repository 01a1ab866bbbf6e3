import pytest


@pytest.fixture
def bench(bench):
    bench.jobs()
    bench.configure(watchlist=["300750", "600519"])
    return bench


def test_it_fires_once_a_day_and_again_at_each_further_step(bench):
    bench.prices("300750.SZ", 100, (95, 91), (86, 80), (80, 76.1))
    bench.run("03-04T10:00")
    bench.run("03-07T00:00")  # a restart in between
    assert bench.seen("alert", "symbols") == [
        (time, ["300750.SZ"]) for time in ("03-04T09:30", "03-05T09:30", "03-05T15:00")
    ]
    assert "further fall" in bench.said()[-1]


def test_an_ex_rights_day_is_not_a_fall(bench):
    bench.prices("300750.SZ", 300, (100, 99, 100))
    bench.run("03-05T00:00")
    assert bench.said() == []


def test_an_index_fires_at_three_per_cent(bench):
    bench.prices("000300.SH", 1000, (971, 969))
    bench.run("03-05T00:00")
    assert bench.seen("alert", "symbols") == [("03-04T15:00", ["000300.SH"])]


def test_names_that_fall_together_share_a_message_and_an_attribution_holdings_first(bench, model):
    bench.jobs(why={"role": "sentinel", "skill": "crash-attribution", "when": "crash"})
    bench.use_model(model)
    peers = ["300001.SZ", "300002.SZ"]
    bench.put(
        "listings",
        [{"symbol": symbol, "name": f"电池{symbol[:6]}", "industry": "cells"} for symbol in ["300750.SZ", *peers]],
    )
    for symbol, close in (("300750.SZ", 88), ("600519.SH", 94), ("000300.SH", 99), *zip(peers, (97, 95), strict=True)):
        bench.prices(symbol, 100, (100, close))
    day = bench.clock.now().date()
    bench.hub().account.ledger.book(
        "opening", "opening", day, "CNY", "600519.SH", shares=100, cost=10**6, cash=-(10**6)
    )
    bench.run("03-05T00:00")
    assert bench.seen("alert", "symbols") == [("03-04T15:00", ["600519.SH", "300750.SZ"])]
    assert [event.event for event in bench.events] == ["alert", "model_call", "run", "report"]
    assert "Market -1.00% · industry -3.00% (cells, 2 peers) · own -8.00%" in bench.said("Why it fell")[0]


def test_a_quiet_week_makes_no_model_call(bench, model):
    bench.jobs(why={"role": "sentinel", "skill": "crash-attribution", "when": "crash"})
    bench.use_model(model)
    bench.prices("300750.SZ", 100, 98, 101, 97, 99, 100)
    bench.run("03-09T00:00")
    assert model.requests == bench.said() == []
