import pytest


@pytest.fixture(scope="session")
def read_table():
    """The Markdown table under a title that starts so: each row's cells by column, under the row's first cell."""

    def read_table(text, title):
        lines = text.partition(f"### {title}")[2].split("\n\n")[1].splitlines()
        header, _, *rows = (line[2:-2].split(" | ") for line in lines)
        return {row[0]: dict(zip(header, row, strict=True)) for row in rows}

    return read_table
