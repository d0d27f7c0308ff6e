"""From a reader's messages to dialogues: gathering, order, branches, sessions, and calls that repeat a history."""
