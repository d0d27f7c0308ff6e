"""Named training runs. Each has its settings in the YAML file of its name."""
