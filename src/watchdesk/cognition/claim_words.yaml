# Regular expressions for what a sentence says that a figure is. grounding.py checks facts against them.

# A name here fits every measure that has it as a whole part: "revenue" fits revenue_growth and peer_median_revenue.
measures:
  revenue: \b(revenues?|sales|top line)\b|营收|营业总?收入|收入|销售额
  cost_of_revenue: \bcost of (revenue|sales|goods)|营业成本
  net_income: \b(net )?(income|profits?|earnings)\b|\bnet loss\b|\bbottom line|净利润?|归母|利润|盈利|亏损
  operating_income: \boperating (income|profit)|营业利润|经营利润
  gross_profit: \bgross profit|毛利润?
  eps: \beps\b|\b(earnings|profit) per share|每股收益|每股盈利
  gross_margin: \bgross (profit )?margins?|毛利率
  net_margin: \b(net (profit )?|profit )margins?|净利润?率
  operating_margin: \boperating margins?|营业利润率|经营利润率
  margin: \bmargins?\b|利润率
  roe: (?<![a-z])roe(?![a-z])|\breturn on equity|净资产收益率
  assets: \b(total )?assets\b|总资产|资产总[额计]
  liabilities: \bliabilities\b|总?负债
  equity: \b(shareholders' )?equity\b|\bbook value|净资产|股东权益
  debt_to_assets: \bdebt[- ]to[- ]assets?|\bdebt ratio|\bleverage\b|资产负债率|负债率
  debt: \bdebt\b|债务|借款
  cash: \bcash\b|现金|货币资金
  cash_flow: \bcash flows?\b|现金流
  operating_cash_flow: \boperating cash flow|\bcash (flow )?from operations|经营性?(活动)?(产生的)?现金流
  free_cash_flow: \bfree cash flow|自由现金流
  cash_conversion: \bcash conversion|净现比
  capex: \bcapex\b|\bcapital (spending|expenditures?)|资本开支|资本支出
  inventory: \binventor(y|ies)\b|存货
  receivables: \breceivables?\b|应收
  current_ratio: \bcurrent ratio|流动比率
  turnover: \b(asset |inventory |receivables )?turnover\b|(总资产|存货|应收账款)?周转率|换手
  pe: (?<![a-z])p/?e(?![a-z])|\bprice[- ]to[- ]earnings|\b(times|x) (trailing )?earnings|市盈率
  pb: (?<![a-z])p/?b(?![a-z])|\bprice[- ]to[- ]book|\b(times|x) book|市净率
  market_cap: \bmarket (cap\w*|value)|市值
  volume: \bvolumes?\b|成交量|量比|放量|缩量
  volatility: \bvolatility\b|波动率
  move_size: \b(usual|normal|typical) (daily )?move|波动为
  rsi: (?<![a-z])rsi(?![a-z])|相对强弱
  macd: (?<![a-z])macd(?![a-z])
  kdj: (?<![a-z])kdj(?![a-z])
  bollinger: \bbollinger|\b(upper|lower) band|布林|[上下]轨
  ma: \bmoving average|(?<![a-z])[es]?ma ?\d+|\d+-day (average|line)|均线|\d+日线
  drawdown: \bdrawdown|回撤
  weight: \bweight\w*|\bof the (account|portfolio)|仓位|权重
  stop: \bstop\b|止损
  target: \btarget\b|目标
  inflow: \b(in|out)flows?\b|净?流[入出]
  sharpe: \bsharpe\b|夏普
  score: \bscores?\b|得分|评分
  prev_close: \b(previous|prior) close|前收盘?|昨收
  price: \b(share price|price|shares|stock|clos(e|ed|es|ing)|trad(ed|es|ing) at|finished|ended)\b|股价|收盘|收报|报收|收于|现价|价格|收涨|收跌

# Measures that a name fits although it is no part of theirs.
also:
  price: ^(adjusted_|highest_|lowest_)?close$|^price$|^(period_)?change(_\d+d)?$|^prev_close$|_part$|^peer_median$|^since_fill$|^entry|_distance$|^move_size$|^trend$|^dcf|^spot$
  ma: ^ma\d+$|^trend$
  kdj: ^[kdj]$
  volume: ^order_shares$
  move_size: ^change$
  inflow: ^money_flow$|_net$|net_bought
  net_income: ^eps
  stop: ^close$|^price$
  target: ^close$|^price$

# Measures that a name does not fit although it is a part of theirs.
but_not:
  revenue: ^cost_of
  assets: debt_to
  debt: debt_to
  cash: cash_(flow|conversion)
  net_income: ^$

signs:
  up: \b(rose|rise[sn]?|rising|up|gain\w*|grew|grow(s|n|ing)|increas\w+|climb\w*|jump\w*|surg\w+|rall\w+|advanc\w+|added|higher|soar\w*|improv\w+|inflows?)\b|上涨|涨|增长|增加|上升|提升|提高|大增|增|流入|攀升|走高|反弹
  down: \b(fell|fall\w*|down|drop\w*|declin\w+|los[te]s?|loss(es)?|slid\w*|slip\w*|sank|shed|plung\w+|tumbl\w+|slump\w*|decreas\w+|shr[ai]nk\w*|lower|negative|contract\w+|retreat\w*|outflows?)\b|下跌|跌|下降|下滑|减少|降低|回落|亏损|降|减|流出|萎缩|走低|重挫|负增长|负
  neutral: 涨跌幅?|增速|增幅|增长率|涨幅为|\bgrowth\b|负债|增减

hedges:
  about: (\b(about|around|roughly|approximately|some|near(ly)?|almost|close to|just (under|below|shy of))|~|约|大约|接近|将近|近)[\s$¥]*$
  over: (\b(over|above|more than|at least|exceed\w*|topp\w+)|超过?|逾|高于|突破|站上)[\s$¥]*$
  under: (\b(under|below|less than)|不足|不到|低于|跌破)[\s$¥]*$

bases:
  year: \b(year[- ](on|over)[- ]year|yoy|a year (earlier|ago|before)|on the year)\b|同比
  quarter: \b(quarter[- ](on|over)[- ]quarter|qoq|sequential\w*|(previous|prior) quarter)\b|环比
  5d: \b(5|five)[- ](trading[- ])?(day|session)s?\b|(5|五)\s?个?(交易日|日|天)|MA ?5\b
  20d: \b(20|twenty)[- ](trading[- ])?(day|session)s?\b|(20|二十)\s?个?(交易日|日|天)|MA ?20\b
  60d: \b(60|sixty)[- ](trading[- ])?(day|session)s?\b|(60|六十)\s?个?(交易日|日|天)|MA ?60\b
  1d: \b(today|on the day|in (a|one) (day|session)|yesterday)\b|今[日天]|当[日天]|单日|昨[日天]
