"""Plug-in rewards for `DialogueGANTrainer`."""
