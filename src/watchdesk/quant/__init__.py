"""Floor 3: indicators, ratios, screening and backtests. No network and no model."""
