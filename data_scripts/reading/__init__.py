"""What the formats share: a source's parts, the usual names, and messages and lists of them in any shape."""
