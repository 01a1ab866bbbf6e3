"""The analyst team. Code fetches and computes, so that each member needs one short call."""
