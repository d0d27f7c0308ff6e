"""Which format a source has, by its content, and which of its files and lists are the data."""
