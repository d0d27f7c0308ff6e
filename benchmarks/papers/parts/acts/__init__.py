"""The experiments of "An Efficient Policy Gradient Method for Conditional Dialogue Generation"."""
