"""The most that a source may hold. Each limit is far above real use, and docs/data.md states them."""

MAX_UTTERANCE_CHARACTERS = 1_000_000
MAX_TURNS = 100_000
MAX_RECORD_CHARACTERS = 64_000_000
"""Of one line of a file, or one JSON record."""
MAX_BRANCHED_TURNS = 10_000_000
"""Of all the paths through one tree of replies."""
MAX_NESTING = 100
"""Of JSON values and of XML elements."""
MAX_ARCHIVE_NESTING = 3
MAX_UNPACKED_RATIO = 200
"""A file may unpack to this many times its size, or to `ALWAYS_UNPACKED_BYTES` if that is more."""
ALWAYS_UNPACKED_BYTES = 200_000_000
MAX_BOOKING_BYTES = 16_000_000
"""Of one file of movie-booking data."""
MAX_BOOKING_ITEMS = 50_000
"""Rows of a knowledge base, goals, or templates of one act."""
