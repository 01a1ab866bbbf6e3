# What vendors call each column. Letter case, spaces and punctuation do not count. The earlier name wins.
fields:
  symbol: [ts_code, symbol, ticker, code, stock code, sec code, security code, order_book_id, instrument, ticker symbol,
           stock symbol, 股票代码, 证券代码, 指数代码, 代码, 股份代号, 股份代號, 代號, ticker row, file]
  exchange: [exchange, 交易所代码, 交易所, market, 市场]
  day: [date, trade_date, trading date, trading day, day, ex_date, ex-dividend date, execution_date, 日期, 交易日期, 交易日,
        除权除息日, 除权日]
  time: [datetime, timestamp, timestamps, time, trade_time, 时间, 交易时间]
  unnamed: ["", "Unnamed: 0", __index_level_0__, index]
  open: [open, open price, opening price, 开盘, 开盘价, 今开, 開盤, 開盤價, 開市]
  high: [high, high price, highest price, 最高, 最高价, 最高價]
  low: [low, low price, lowest price, 最低, 最低价, 最低價]
  close: [close, close price, closing price, close/last, 收盘, 收盘价, 收盤, 收盤價, 收市, 收市價, last, last price, price]
  adj_close: [adj close, adjusted close]
  prev_close: [preclose, prev close, previous close, 前收盘, 前收盘价, 昨收, 昨收价, 昨收盘, 前收]
  change: [pctChg, pct_change, change %, "% change", chg %, change pct, change percent, p_change, 涨跌幅, 涨幅, 漲跌幅]
  volume: [volume, vol, 成交量, 成交股数, 总手]
  amount: [amount, money, total_turnover, 成交额, 成交金额, 成交額, 金额]
  turnover: [turn, turnover_rate, turnover %, 换手率, 换手, 换手%]
  pe: [peTTM, 市盈率TTM, 滚动市盈率, pe, pe ratio, 市盈率]
  pb: [pbMRQ, pb, pb ratio, 市净率]
  trading: [tradestatus, 交易状态]
  suspended: [suspended, paused, 是否停牌]
  st: [isST, st, 是否ST]
  adjustflag: [adjustflag, 复权状态]
  note: [note, 复权, 复权类型]
  split: [stock splits, splits, split, split ratio, split coefficient, split factor]
  dividend: [dividends, dividend, dividend amount, div cash, cash_amount]
  name: [name, code_name, stock name, security name, company name, security, company, display_name, 股票名称, 证券名称,
         股票简称, 证券简称, 名称, 简称, 股份名称, 股份名稱, 名稱, name of securities]
  name_en: [name_en, enname, english name, 英文名称, 英文简称]
  industry: [industry, gics sector, sector, 行业, 所属行业, 所处行业, 行業]
  listed: [list_date, ipoDate, listing date, listed, 上市日期, 上市时间]
  delisted: [delist_date, outDate, delisting date, delisted, 退市日期]
  lot: [lot, lot size, board lot, 每手股数, 買賣單位]

# What may follow a name in brackets, as in 成交额(万元).
units:
  1: [元, 股, 点, 倍, "%", CNY, RMB, HKD, USD, $, HK$, shares, 港元, 美元, 前复权, 后复权, 不复权]
  100: [手, lots]
  1000: [千元, 千股, thousands, K, "000", 000s]
  10000: [万, 万元, 万股]
  1000000: [万手, 百万, 百万元, millions, M, mn]
  100000000: [亿, 亿元, 亿股]

# The patterns below are searched in "file name | title | column,names | note", in lower case, with the column names
# as they are compared above. The first that fits decides.
bases:
  - ['后复权|(?<![a-z])hfq', back]
  - ['前复权|(?<![a-z])qfq', adjusted]
  - ['不复权|未复权|(?<![a-z])bfq', traded]
  - ['adjclose|yfinance.*not adjusted', split]  # Yahoo takes splits out of every price
  - ['stocksplits|tickerrow|date,close,high,low,open,volume', adjusted]  # yfinance with no Adj Close
  - ['', unstated]

# Shares in one unit of a mainland volume, currency in one unit of amount, and whether the layout is sure of it.
mainland_units:
  - ['^(?=.*\b(tscode|tradedate)\b).*\bvol\b', 100, 1000, true]  # Tushare
  - ['adjustflag|日线 .复权', 1, 1, true]  # baostock, 通达信
  - ['总手', 1, 1, false]  # 同花顺 counts shares, despite the name
  - ['^(?=.*振幅).*成交量', 100, 1, true]  # EastMoney
  - ['成交量', 100, 1, false]
  - ['', 1, 1, false]

# Columns that mark a kind of file which would otherwise pass for bars or a stock list.
other_kinds:
  holdings or trades: [quantity, qty, position, shares held, cost basis, cost price, average cost, 证券数量, 股票余额, 股份余额,
                       持仓数量, 持有数量, 成本价, 成交数量, 买卖标志]
  an option chain: [strike, contractSymbol, open interest, expiration, expiration date]
  news: [title, headline, 标题, 新闻标题, 公告标题]
  fundamentals: [pubDate, statDate, ann_date, report_type, roe, 报告期]
  index membership: [in_out, in_date, con_code, 纳入日期]
