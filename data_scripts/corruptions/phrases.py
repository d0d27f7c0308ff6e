"""The phrases of `phrases.yaml`, by their use."""

from pathlib import Path

import yaml

PHRASES: dict[str, list[str]] = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
