import json

import pytest

from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.subset import check_subset_output, write_subset


@pytest.fixture
def save(write):
    """Write records under a name: as JSON Lines or JSON by its ending, or text as it is."""

    def encoded(name, content):
        if name.endswith(".zip"):
            return {inner: encoded(inner, part) for inner, part in content.items()}
        if isinstance(content, str | bytes):
            return content
        return "".join(json.dumps(row) + "\n" for row in content) if name.endswith("l") else json.dumps(content)

    return lambda name, content: write(name, encoded(name, content))


@pytest.fixture
def load(save):
    """The format's name, and each dialogue as a list of `Speaker: text`."""

    def load(name, content=None, columns=None, format=None):
        builder = find_builder(name if content is None else save(name, content), columns, format=format)
        dialogues = [zip(row["speakers"], row["utterances"], strict=True) for row in builder.stream()]
        return builder.format.name, [[f"{speaker}: {text}" for speaker, text in turns] for turns in dialogues]

    return load


@pytest.fixture
def keep(tmp_path):
    """Filter a source into a file of this name."""

    def keep(source, kept, name):
        check_subset_output(builder := find_builder(source), tmp_path / name)
        write_subset(builder, kept, tmp_path / name)
        return tmp_path / name

    return keep
