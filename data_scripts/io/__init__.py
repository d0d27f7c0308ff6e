"""Reading and writing files: archives, limits, JSON values, sheets and their columns."""
