"""Floor 5: the daemon, and the operations that a person can ask for."""
