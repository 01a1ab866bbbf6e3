"""Floor 2: how data gets into the store, and the clock-bound view of it."""
