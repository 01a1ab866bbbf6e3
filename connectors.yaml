# Where data comes from. The lowest priority is asked first. docs/connectors.md describes each source and key.
connectors:
  # Market
  tencent-quotes: {priority: 10}
  sina-quotes: {priority: 20}
  files: {folder: inbox}

  # Fundamentals

  # News and filings

  # Social

  # Alternative
