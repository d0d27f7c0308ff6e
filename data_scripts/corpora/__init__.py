"""Known corpora, rated sets, and their downloads."""
