# Every sentence that the owner reads. reports/voice.py explains the formats after a colon.
weekdays: Mon Tue Wed Thu Fri Sat Sun
months: Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec
day: "{weekday} {day} {month}"
day_in_year: "{day} {month} {year}"
list_gap: ", "
sentence_gap: " "
label: "{symbol:label}"
on_day: "{day:day}"
replay_label: REPLAY
word_CN: A-shares
word_HK: Hong Kong
word_US: US
word_buy: buy
word_sell: sell
word_agent: an agent
word_owner: you
word_pending: waiting for you
word_confirmed: confirmed
word_submitting: being placed
word_open: placed
word_refused: refused by risk
word_unfilled: not filled

# Reports
title: "{title} · {now:time}"
title_morning: Morning brief
title_evening: Evening review
title_attribution: Why it fell
title_attribution_rise: Why it moved
h_view: Comment
h_markets: Markets
h_holdings: Holdings ({account:word})
h_watchlist: Watchlist
h_results: Results
h_news: News
h_more_news: More news
h_today: Today
h_next: Next
h_proposals: Proposals
h_gaps: Data gaps
h_table: All followed names
sources: Sources
footnote: "{subject}, {period}. Source: {source}. Known at {known}."
computed_from: "{source}, computed from {inputs}"
col_name: Name
col_price: Price
col_day: Day
col_week: 5 days
col_month: 20 days
col_volume: Volume against usual
lead_index: "{move.symbol:name} closed {move.change} on {move.day:day}."
lead_index_live: "{move.symbol:name} is {move.change} so far."
lead_all_up: "All {up} watched names rose, led by {move.symbol:name} ({move.change})."
lead_all_down: "All {down} watched names fell, led by {move.symbol:name} ({move.change})."
lead_mixed: "Of the watched names {up} rose and {down} fell; {move.symbol:name} moved most ({move.change})."
lead_single: "{move.symbol:name} moved {move.change}."
move: "{move.symbol:label} {move.change} to {move.price}"
move_unknown: "{move.symbol:label} {move.price}"
move_short: "{move.symbol:name} {move.change}"
remark_stale: "old price, from {day:day}"
remark_suspended: suspended
remark_live: "as of {at:clock}"
remark_alerted: alerted
remark_size: "{size} its usual move"
remark_volume: "volume {volume}"
remark_year_high: 52-week high
remark_year_low: 52-week low
remark_week: "5 days {change}"
remark_weight: "{weight} of the account"
remark_gain: "{gain} on cost"
account_value: "Account {total.value}"
account_day: "Account {total.value} ({total.today} in the latest session)"
calm: "Within their normal range: "
calm_many: "{count} others moved within their normal range."
more_in_report: "…and {count} more in the full report."
headline: "{item:warning}{item.symbol:name}: {item.title} ({item.publisher}, {item.published_at:time})"
headline_hot: "{item:warning}{item.symbol:name}: {item.title} ({item.publisher}, {item.published_at:time}; {item.heat} copies)"
headline_bare: "{item:warning}{item.title} ({item.publisher}, {item.published_at:time})"
kept_out: "Kept out: "
kept_out_old: "{count} old {count:item/items}"
kept_out_undated: "{count} undated {count:item/items}"
results: "{symbol:name}, {period}: "
result: "{measure} {row.figure}"
result_growth: "{measure} {row.figure} ({row.growth} on the year)"
results_due: "{symbol:name} reports on {day:day}."
ex_rights: "{symbol:name} goes ex-rights: a lower open is not in itself a fall."
opens_today: "{day.market:word}: {day.session.open:clock}–{day.session.close:clock}"
opens_later: "{day.market:word}: next session {day.session.open:time}"
opens_after_holiday: "{day.market:word}: closed for a holiday until {day.session.open:time}"
half_day: half day
then_closed: "then closed until {day:day}"
call: "{call.trade.at:time} {order.side:word} {call.quantity} {order.symbol:name}: {call.trade.state:word} ({call.trade.id})"
since_fill: "the price is {change} since"
cause_market: Mostly the market. The index moved with it.
cause_industry: Mostly the industry. Its peers moved with it, by more than the market.
cause_own: Mostly particular to the stock. The market and its peers explain less than half.
cause_unsplit: Mostly not the market. Too few peers have prices to tell the industry from the stock itself.
cause_shared: No one cause. The market, the industry and the stock itself each explain less than half.
mostly_shared: no one cause
cause_largely_market: "The market explains most of the move for {count} of the {total}."
cause_extended: This is a move from the close, outside regular hours, when the index has no price to compare it with.
mostly_extended: outside regular hours
cause_mixed: The causes differ from name to name.
cause_unknown: The move cannot be split without the index's price.
cause_indices_only: A market-wide move. None of your names raised this alert.
mostly_market: mostly the market
mostly_industry: mostly its industry
mostly_own: mostly its own
mostly_unsplit: mostly not the market
split_title: "{split.symbol:name} {split.change}"
split: "Market {split.market} · industry {split.industry} ({split.industry_name}, {split.peers} peers) · own {split.own}"
split_no_peers: "Market {split.market} · industry and own {split.own} (too few peers with prices)"
split_none: No index price to compare with.
split_rest: "{count} more moved and are not split here."
no_dated_news: No dated news is stored since the previous close.
disclaimer: For information only. This is not investment advice.
note_no_model: "Figures and rules only: no model is configured."
note_no_tier: "Figures and rules only: no {tier} model is configured."
note_budget: "Figures and rules only: today's model budget of ${budget:g} is spent."
note_model_failed: "Figures and rules only: the model failed. {cause}"
note_model: "Comment by {model}, ${cost:.3f}."
note_dropped: "{count} {count:sentence was/sentences were} removed for a figure with no source."
gap_no_price: "No price for {symbols:names}."
gap_stale: "Prices stop on {day:day} for {symbols:names}."
gap_no_benchmark: "No price for {symbols:names} at that time."
gap_source: "No new {kind:word} for {symbols:names}: {causes}."
gap_market_source: "No new {kind:word}: {causes}."
gap_unfinished: Some data was still being fetched when time ran out.
kept_out_contradicted: "{count} contradicted by prices"
word_rate_limited: too many requests
word_bad_key: the key was refused
word_server_error: a server error
word_format_changed: its format has changed
word_industry_flows: industry flows
word_dragon_tiger: dragon-tiger list
word_loss_warning: loss warning
headline_warning: "⚠️ {tags} · "
gap_job: "The {job} job did not succeed first, so data may be old. {cause}"
no_prices: "No prices are stored for {symbols:names}. Add some with: watchdesk data import FILE"
nothing_watched: Nothing is watched or held. Add symbols to the watchlist in watchdesk.yaml.
no_report: There is no report to publish yet.
measure_prev_close: previous close
measure_change_5d: change over 5 sessions
measure_change_20d: change over 20 sessions
measure_revenue: revenue
measure_net_income: net income

# Alerts
alert_title: "# {mark} {quote.symbol:name} {quote.change:+.2%}"
alert_title_plain: "# {mark} {quote.symbol:name}"
alert_more: ", and {count} more"
alert_line: "• {quote.symbol:label} {quote.change:+.2%} ({quote.prev_close:quote} → {quote.price:quote})"
alert_line_plain: "• {quote.symbol:label} {quote.price:quote}"
alert_filing: "# 📄 {item.symbol:label}: a major filing while the market is closed\n• {item.title:text} ({item.publisher:text}, {item.published_at:time})"
quotes_lost: "⚠️ No prices are arriving ({market:word}), so a fall would not be noticed. See: watchdesk status"
quotes_back: "Prices are arriving again ({market:word})."
source_down: "⚠️ The data source {name} is failing for {kind:word}: {cause:word} ({detail:text}). Others are used where there are any, and it is tried again by itself."
tag_extended_fall: outside regular hours
tag_extended_rise: outside regular hours
tag_limit_down: limit-down
tag_suspension: suspended
tag_slide: "{week:+.1%} in five days"
tag_below: "at or below your level of {level:quote}"
tag_above: "at or above your level of {level:quote}"
alert_rest: "…and {count} more, from {worst:+.1%} to {least:+.1%}."
alert_footer: "Prices at {at:time} · {sources:list}"
alert_footer_close: "Closing prices, {at:time} · {sources:list}"
tag_held: held
tag_further: further fall

# Trades
proposal: |-
  # Proposal {id}: {side:word} {quantity:,} {symbol:label}
  Limit {limit:price}, about {currency} {amount:cash} before fees
  Last price {reference:price} on {priced_on:day} · account: {account:word} · from {origin:word}
proposal_reasons: "Why: {text:text}"
proposal_wrong_if: "Wrong if: {text:text}"
proposal_how: Nothing is placed unless you approve. Tap a button, or reply yes or no to this message, within {minutes} minutes of trading.
button_approve: Approve
button_reject: Reject
order_confirmed: "Confirmed {id}: {side:word} {quantity:,} {symbol:label} ({account:word}). It will be placed at {due:time} if the price holds. Until then you can cancel it."
order_rejected: "Rejected {id}: {side:word} {quantity:,} {symbol:label} ({account:word}). Nothing was placed."
order_cancelled: "Cancelled {id}: {side:word} {quantity:,} {symbol:label} ({account:word}). Nothing was traded."
order_refused: "Risk refused {id}: {side:word} {quantity:,} {symbol:label} ({account:word}). {reasons:why}"
order_expired: "Proposal {id} expired: {side:word} {quantity:,} {symbol:label} ({account:word}) was not placed."
order_abandoned: "Not placed: {side:word} {quantity:,} {symbol:label} ({account:word}, {id}). {reasons:why}"
order_filled: "✅ Filled {id}: {side:word} {quantity:,} {symbol:label} ({account:word}). {reasons:why}"
order_unfilled: "Order {id} ended unfilled at the close: {side:word} {quantity:,} {symbol:label} ({account:word}). {reasons:why}"
order_failed: "Order {id} failed: {side:word} {quantity:,} {symbol:label} ({account:word}). {reasons:why}"
fill: "{quantity:,} at {price:price}, fees {fees:cash}."
already_decided: "Nothing changed: {id} is already {state:word}."
not_placed_bare: Not placed. To decide on a proposal, tap its button or reply to its own message.
not_placed_unclear: Not placed. Reply with just yes or no; another size or price needs a new proposal.
not_placed_altered: Not placed. A forwarded or edited message decides nothing.
not_placed_unknown: Not placed. This desk has no such proposal.
not_confirmed: The order is not the one that you confirmed.
no_fresh_price: No price arrived during the session.
went_ex_rights: The stock went ex-rights after it was priced.
price_moved: "The price moved {move:+.2%}, from {reference:price} to {price:price}."
not_tradable: "{symbol:label} cannot be traded here."
no_price: "There is no current price for {symbol:label}."
lot_size: "The smallest order is {minimum:,} shares, then steps of {lot:,}."
short_of_shares: "You hold {held:,} shares, and this would sell {selling:,} with open orders."
short_of_cash: "With open orders it needs {currency} {needed:cash}, and there is {cash:cash}."
max_single_position: "It would be {weight:.1%} of the account; the limit for one name is {limit:.1%}."
engine_no_price: There was no price or previous close.
engine_suspended: The stock was suspended.
engine_odd_quantity: The quantity is not a legal lot.
engine_not_held: The shares are not held.
engine_t_plus_one: Shares bought today cannot be sold until the next session.
engine_limit_up: The stock was at limit-up.
engine_limit_down: The stock was at limit-down.
engine_beyond_limit: The price stayed beyond the order's limit.
engine_no_cash: Cash did not cover the order and its fees.
booked_action: "{symbol:label} went ex-rights on {day:day} ({account:word}): shares {shares:+,}, cash {cash:cash}."
booked_reinvestment: "{symbol:label} went ex-rights on {day:day}, with no record of why. It is booked as a reinvestment that keeps its value ({account:word}): shares {shares:+,}, cash {cash:cash}."
stop_proposal: |-
  # 🛑 Stop loss {id}: sell {quantity:,} {symbol:label}
  The price is {reference:price}, at or below the stop of {stop:price} · account: {account:word}
  It sells at any price down to a floor of {limit:price}, at least {currency} {amount:cash} before fees.
plan_entry_low: "Enter from {value:quote}"
plan_entry_high: "Enter up to {value:quote}"
plan_stop: "Stop {value:price}"
plan_target: "Target {value:quote}"
plan_horizon_days: "Horizon {value} days"
plan_confidence: "Confidence {value:.0%}"
rating: "Risk: {rating.grade:word}. Afterwards this name is {rating.position:.1%} of the account, and all stocks {rating.invested:.1%}."
rating_industry: "Risk: {rating.grade:word}. Afterwards this name is {rating.position:.1%} of the account, its industry {rating.industry:.1%}, and all stocks {rating.invested:.1%}."
remark_shrunk: The quantity was cut to fit the cash.
remark_lot_assumed: Its board lot is not known, so 100 shares is assumed.
button_cancel: Cancel
button_reprice: Propose again at today's price
word_stop: a stop loss
word_cancelling: being cancelled
word_partial: partly filled
order_open: "Placed {id}: {side:word} {quantity:,} {symbol:label} at a limit of {limit:price} ({account:word})."
order_ticket: "# 🎫 Ticket {id}, to enter by hand in {account}\n{side:word} {quantity:,} {symbol:label}, limit {limit:price}, good for today\nWhen it fills: watchdesk filled {id} PRICE"
order_filling: "{filled:,} of {quantity:,} filled so far at {price:price}: {side:word} {symbol:label} ({account:word}, {id})."
order_partial: "Order {id} ended partly filled: {side:word} {quantity:,} {symbol:label} ({account:word}). {reasons:why}"
order_cancelling: "Cancelling what is left of {id}: {side:word} {quantity:,} {symbol:label} ({account:word})."
order_unknown: "⚠️ {account} did not answer about {id}: {side:word} {quantity:,} {symbol:label} ({cause:text}). It will be looked up, and not sent again."
fill_plain: "{quantity:,} at {price:price}."
not_placed_ended: "Not placed: {id} is already {state:word}."
not_repriced: Nothing changed. Only a lapsed, abandoned or unfilled proposal can be repriced, and only once.
never_arrived: The broker never received it, so it was not placed.
broker_said: "The broker says: {text:text}."
broker_unreachable: "⚠️ The holdings of {account} cannot be read ({cause:text}). The last ones read are used in briefs."
holdings_unread: "The holdings of {account} could not be read."
account_gone: The account is no longer in the settings. Check at the broker.
ticket_unreported: "No fill was reported. If it did fill: watchdesk filled {id} PRICE"
left_out: "Not supported, and left out of {account}: {rows:list}"
below_floor: "The price of {price:price} is below the floor of {floor:price}."
outside_entry: "The price of {price:price} is outside the entry range."
halted: Trading is halted.
halt_on: "⏹ Halted: no new order will be placed, stop losses included. Orders already at a broker stand. To go on: watchdesk resume"
halt_off: Trading is resumed. Each order still needs your confirmation.
cash_unknown: "The {currency} cash of {account} is not known. Give it with: watchdesk portfolio cash {currency} AMOUNT"
nothing_to_trade: "That weight leaves no legal quantity to trade, with the holdings and cash that there are."
senseless_entry: "The entry range is upside down, or far from the price of {price:price}."
senseless_stop: "The stop is on the wrong side of the entry, or far from the price of {price:price}."
senseless_target: "The target is on the wrong side of the entry, or far from the price of {price:price}."
t_plus_one: "Only {free:,} shares can be sold before the next session (T+1)."
min_holding_days: "Only {free:,} shares have been held for {days} trading days."
blacklist_st: It is ST, *ST or being delisted.
blacklist: "It matches {entry:text} in the blacklist."
max_total_position: "Stocks would be {weight:.1%} of the account; the limit is {limit:.1%}."
max_daily_loss: "The account lost {loss:.1%} in the latest session, past the limit of {limit:.1%}. Only sales are allowed until the next."
breaches: "# In {account}, these are already {ratio:.0%} or more below their cost\nNo sale is proposed for that. Their stops start from today's price."
breach_line: "• {symbol:label} {change:+.1%}, stop {stop:price}"
stop_locked: "🛑 {symbol:label} ({account:word}) is at its stop, but shares bought today cannot be sold until the next session."
holdings_age: "{account} is as of {time:time} ({days} {days:day/days} old)"
limits_changed: "⚠️ risk.yaml was changed. {changes:list}"
digest: "# Risk this week\n{refused} of {total} proposals were refused."
digest_rule: "• {rule}: {count}"
digest_repeated: "• {symbol:label} was refused {count} times."
digest_after_losses: "• Buys are larger after losses: {after:.1%} of the account ({count}) against {other:.1%} otherwise ({others}), over four weeks."

# Posts
post_question: "# Post {id}, for {where}\nApprove sends exactly the text below."
post_published: "Post {id} goes to {where}."
post_rejected: "Post {id} was rejected and will not be sent."
post_expired: "Post {id} is over a day old and was not sent."

# The desk itself
job_failed: "⚠️ {job} failed. {cause}"
job_no_data: "⚠️ {job} had no data. {cause}"
job_paused: "⏸ {job} is paused after {count} failures in a row. It resumes when this succeeds: watchdesk run {job}"
jobs_missed: "⚠️ The desk was not running in time for {count} {count:run/runs}: {jobs:list}."
unwatched: "⚠️ Prices were not watched from {since:time} to {until:time} ({market:word})."
run_deadline: "It was stopped at its deadline of {seconds:g} s."
run_died: Its worker process ended with no result.
run_interrupted: The desk stopped while it was running.
run_late: It was too late to run.
run_superseded: A later run of the same job was due.
run_paused: The job is paused.
run_removed: The job is no longer in schedules.yaml.
settings_rejected: "⚠️ An edit was not applied, and the last good settings stay in force. {cause}"
settings_restored: The settings are valid again and now apply.
staged_rejected: "⚠️ A staged message was ignored. {cause}"
calendar_ending: "⚠️ The {market:word} calendar ends on {end}. Before then, run: pip install -U exchange-calendars"
calendar_ended: "⚠️ The {market:word} calendar is unknown after {end}, so nothing is scheduled or watched there. Run: pip install -U exchange-calendars"
bot_conflict: "⚠️ Another program is reading this bot's messages, probably a second watchdesk. Approvals are unavailable until it stops; alerts go on."
bot_unreachable: "Telegram cannot be reached: {cause}"
undelivered: "⚠️ A message ({kind}) could not be delivered: {cause}"
fault: "⚠️ The {part} hit an error and will try again: {cause}"

# Screens and backtests
screen_needs_market: "The screener needs a market's prices. Fetch them once with: watchdesk data sync --market CN (or HK, or US)"
screen_title: "{market:word}, at the close of {day:day}"
screen_coverage: "Prices cover {priced:,} of the {listed:,} stocks known to be listed ({share:.0%})."
screen_stale: These prices are old.
screen_lacking: "No data or too little history for: "
stage_priced: Priced
stage_not_suspended: trading
stage_not_st: not ST or blacklisted
stage_seasoned: listed 60 days
stage_liquid: liquid
stage_calm: no abnormal move
stage_first_cut: first cut
stage_second_cut: second cut
h_watch: Watch
h_avoid: Avoid, despite the score
pick: "{pick.symbol:label}, {pick.score}: {pick.reason}"
but: "; but {warnings:list}"
factor_change_20d: 20-day return
factor_change_60d: 60-day return
factor_trend: MA5 over MA20
factor_volatility: volatility
factor_earnings_yield: PE
factor_book_yield: PB
factor_pe: PE
factor_pb: PB
factor_roe: ROE
factor_gross_margin: gross margin
factor_revenue_growth: revenue growth
factor_net_income_growth: profit growth
factor_debt_to_assets: debt to assets
factor_news_tone: news tone
factor_money_flow: money flow
warn_news: "news of {tag:word}"
warn_loss: loss-making
warn_shrinking: profit is shrinking fast
warn_debt: heavy debt
warn_overbought: overbought
warn_volatile: very volatile
backtest_title: "Backtest of {name} · {market:word} · {first} to {last}"
backtest_lead: "It returned {annual} a year, with a worst drawdown of {drawdown}."
backtest_excess: "That is {excess} a year against {benchmark:name}."
backtest_setup: "Top {setup.top}, rebalanced {setup.rebalance}, at the next {setup.fill}. Parameters: {parameters}. {trades:,} trades; exchange rules or cash refused {refused:,} orders. Fees exclude slippage."
h_doubts: Reasons for doubt
h_figures: Figures
h_sweep: Every setting tried
col_measure: Measure
col_value: Value
col_parameters: Parameters
chart_equity: Equity
chart_drawdown: Drawdown
chart_trades: "{count:,} trades"
measure_final_equity: Final equity
measure_total_return: Total return
measure_annual_return: Annual return
measure_max_drawdown: Maximum drawdown
measure_sharpe: Sharpe
measure_win_rate: Sales at a profit
measure_turnover: Turnover a year
measure_costs: Fees
measure_benchmark_return: Benchmark's annual return
measure_excess_return: Excess a year
measure_in_sample_sharpe: Sharpe, first 70%
measure_out_of_sample_sharpe: Sharpe, last 30%
measure_walk_forward_sharpe: Sharpe, walk-forward
measure_deflated_sharpe: Chance that it beats luck (deflated Sharpe)
check_passed: "No look-ahead found in {name}. On {days:list} it chose the same stocks on a repeat, with all later data changed, and with it deleted. This cannot detect hindsight in the code itself, such as naming past winners."
check_empty: "The check shows nothing: {name} chose no stock on {days:list}. Try other dates."
check_failed: "{name} failed the look-ahead check, so its backtests cannot be trusted."
check_repeated: "• {day}: it chose {before}, but {after} on a repeat."
check_changed: "• {day}: it chose {before}, but {after} with later data changed."
check_absent: "• {day}: it chose {before}, but {after} with later data deleted."
doubt_survivors: "Survivors only: none of the {count:,} stocks at the start stopped trading by the end, so failures are probably missing and the result is flattered."
doubt_adjusted: Some prices are adjusted, not those that traded, so lots and price limits are approximate.
doubt_delisted: "{count} {count:holding was/holdings were} delisted and settled at the last price, which is more than may have been recovered."
no_benchmark: "The benchmark {symbol} has no prices for this range."
doubt_out_of_sample: The Sharpe in the last 30% of the period is under half that of the first 70%.
doubt_walk_forward: "Walk-forward is weak: it lost money in {losing} of {folds} later periods."
doubt_few_trades: "Only {sales} {sales:sale/sales}: too few to judge by."
doubt_parameters: "{count} parameters are too many for {sales} sales."
doubt_deflated: "Allowing for {trials} {trials:trial/trials} of this strategy, its Sharpe could well be luck."

# Charts
chart_title: "{name}  {price}  ({gain:+z.1%} over the chart)"
chart_span: "Adjusted prices, {first} to {last}"
# Answers
ask_nothing_named: Without a model, only a question that names a stock can be answered.
nothing_grounded: "{model}: nothing in its answer could be checked against the figures."
note_key_refused: "Figures and rules only: the model refused {name}. It is not called again until the key changes or you run something by hand."
note_impossible: "⚠️ A {measure} of {fact} is impossible. Check its source."
