"""The `hf-ssn` command: argument parsing and printing."""
