# Where data comes from. The lowest priority is asked first. docs/connectors.md describes each source and key.
connectors:
  # Market
  tencent-quotes: {priority: 10}
  sina-quotes: {priority: 20}
  files: {folder: inbox}

  # Fundamentals

  # News and filings

  # Social
  stocktwits: {priority: 50}
  eastmoney-guba: {priority: 50}

  # Alternative
  cboe: {priority: 5, enabled: false}  # Cboe's terms require its prior approval for any use of its content
  sina-flows: {priority: 30}
  eastmoney-flows: {priority: 60}
  eastmoney-market: {priority: 30}
  fred: {priority: 80, series: [DGS10, DGS2, DFF, BAMLH0A0HYM2]}
