import ast
import re
from pathlib import Path

import pytest

import hf_ssn
from hf_ssn.booking.settings import AGENTS
from hf_ssn.cli import arguments
from hf_ssn.data_scripts.export import KINDS
from hf_ssn.data_scripts.io.columns import ROLES
from hf_ssn.recipes.launch import RECIPES
from hf_ssn.recipes.settings import SIZES

ROOT = Path(__file__).parents[1]
LAYERS = [
    ["modeling"],
    ["data_scripts"],
    ["scoring"],
    ["metrics"],
    ["evaluation"],
    ["training", "booking"],
    ["recipes"],
    ["ui"],
    ["cli"],
]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level or (node.level, path.parent.name) == (1, "modeling"), path
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(("level", "package"), [(level, name) for level, names in enumerate(LAYERS) for name in names])
def test_imports_run_one_way(level, package):
    imports = {name for path in (ROOT / "hf_ssn" / package).rglob("*.py") for name in imported_by(path)}
    used = {name.removeprefix("hf_ssn.").partition(".")[0] for name in imports if name.startswith("hf_ssn")}
    # The models' files travel without the package, so they import even one another relatively.
    assert used <= {name for names in LAYERS[:level] for name in names} | ({package} if level else set())


def test_the_reference_lists_every_exported_name():
    page = (ROOT / "docs/reference.md").read_text()
    assert [name for name in hf_ssn.__all__ if not re.search(rf"`{name}\b", page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_stub_names_what_the_package_exports():
    stub = {node.names[0].name: node.module for node in ast.parse((ROOT / "hf_ssn/__init__.pyi").read_text()).body}
    assert stub == {name: getattr(hf_ssn, name).__module__ for name in hf_ssn.__all__}


def test_the_commands_choices_are_those_of_the_code():
    assert (arguments.SIZES, arguments.ROLES, arguments.AGENTS) == (SIZES, ROLES, AGENTS)
    assert (tuple(RECIPES), tuple(KINDS)) == (arguments.RECIPES, arguments.KINDS)
    assert set(arguments.PARTS) == {*hf_ssn.SSNModel.parts, *hf_ssn.MatchingSSN.parts}
