"""Floor 1: paths, settings, databases, files and staged messages."""
