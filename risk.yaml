# Limits on every order. Only you can change them. docs/trading.md describes each.
max_single_position: 0.15
