"""Adversarial training: one trainer, its two updates, the policies that it trains and the rewards that it uses."""
