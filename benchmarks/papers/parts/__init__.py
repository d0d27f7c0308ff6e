"""The models, judges and reports behind the papers' tables."""
