"""Floor 3: views of a report, and the wording in each language."""
