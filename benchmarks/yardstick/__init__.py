"""How well a scorer finds the faults of real assistants, and what it has to learn from."""
