"""What importing the package loads and registers, each in a new process."""

import subprocess
import sys
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("checkpoints") / "v1"
SLOW = {"datasets", "evaluate", "gymnasium", "openpyxl", "pandas", "sacrebleu", "sklearn", "transformers.trainer"}


def loaded_by(code):
    code += "\nimport sys; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return set(result.stdout.splitlines()[-1].split())


@pytest.fixture(scope="module")
def its_own():
    """What transformers loads by itself."""
    return loaded_by("from transformers import pipeline, BertModel")


def test_help_loads_no_library():
    code = "from hf_ssn.cli.main import main\ntry: main(['score', '--help'])\nexcept SystemExit: pass"
    assert not loaded_by(code) & {"numpy", "torch", "transformers", *SLOW}


@pytest.mark.parametrize(
    "imports",
    [
        "import hf_ssn; from transformers import pipeline",
        "from transformers import pipeline; import hf_ssn",
        "import hf_ssn; import transformers.modeling_utils; from transformers import pipeline",
    ],
)
def test_a_pipeline_runs_whichever_import_comes_first_and_loads_nothing_else(imports, its_own):
    call = f"pipeline('dialogue-coherence', {str(STORED / 'ssn')!r})({{'context': ['a', 'b', 'c'], 'reply': 'd'}})"
    assert not loaded_by(f"{imports}\nassert 0 < {call}['score'] < 1") & SLOW - its_own


@pytest.mark.parametrize("imports", ["import hf_ssn, gymnasium", "import gymnasium, hf_ssn"])
def test_the_environment_is_registered_whichever_import_comes_first(imports):
    assert "torch" not in loaded_by(f"{imports}\nassert 'hf_ssn/MovieBooking-v0' in gymnasium.registry")


def test_the_version_is_the_changelogs_newest_and_loads_no_library():
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    newest = changelog.split("\n## ")[1].split()[0]
    assert "torch" not in loaded_by(f"import hf_ssn; assert hf_ssn.__version__ == {newest!r}")
