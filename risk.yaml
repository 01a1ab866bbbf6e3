# Limits on every order. Only you can change them, and you are told of each change. docs/trading.md describes them.
max_single_position: 0.15
max_total_position: 0.7
stop_loss_ratio: 0.08
max_daily_loss: 0.03
min_holding_days: 2
blacklist: []   # symbols and name patterns, besides A-shares that are ST, *ST or being delisted
