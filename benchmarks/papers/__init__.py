"""The papers' tables, and comparisons of the models' quality. Each module is a command."""
