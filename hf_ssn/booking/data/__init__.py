"""The booking domain: its schema, its files, and a small built-in one."""
