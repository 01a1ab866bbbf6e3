"""Floor 0: the vocabulary that every other package shares."""
