"""What a reader knows of a corpus as a whole. It travels in the dataset's description, through `select` and `map`."""

import json
from dataclasses import asdict, dataclass, field

from datasets import DatasetInfo


@dataclass
class Notes:
    """
    Attributes:
        meta_features: The meta keys that the user named or that the corpus declares. A model may learn only these.
        split_seed: That with which the dialogues were split.
        split_columns: The `split` and `group` columns that the user named or turned off.
        skipped: How many things were skipped, and why.
        source_digest: Of the files and the options, or "" for dialogues that came from no file.
    """

    meta_features: list[str] = field(default_factory=list)
    split_seed: int = 0
    skipped: str = ""
    split_columns: dict[str, list[str]] = field(default_factory=dict)
    source_digest: str = ""

    def write(self, info: DatasetInfo) -> None:
        info.description = json.dumps(asdict(self))

    @classmethod
    def read(cls, info: DatasetInfo) -> "Notes":
        """A dataset that the user made has none."""
        try:
            return cls(**json.loads(info.description))
        except (ValueError, TypeError):
            return cls()
