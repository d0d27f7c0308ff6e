"""Trainers, their arguments and rewards."""
