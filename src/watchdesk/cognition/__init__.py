"""Floor 4: models, the tool loop, skills, memory and grounding. It cannot reach the gate or a broker."""
