"""Scoring chats: the scorer, the scoring of a whole log with its summary and report, and the reward for TRL."""
