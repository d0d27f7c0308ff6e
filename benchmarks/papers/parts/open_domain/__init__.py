"""The parts of `open_domain_tables.py`."""
