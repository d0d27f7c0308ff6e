"""Scoring chats: the scorer, filtering, and the reward for TRL."""
