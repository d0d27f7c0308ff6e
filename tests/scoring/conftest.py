import json
from pathlib import Path

import pytest

from hf_ssn.cli.main import main
from hf_ssn.modeling.modeling_diagnoser import DiagnosingSSN
from hf_ssn.modeling.verdicts import Verdict

DIAGNOSER = Path(__file__).parents[1] / "checkpoints/v2/diagnoser"


@pytest.fixture
def score(monkeypatch, capsys, tmp_path):
    """`hf-ssn score` in the test's folder, where a turn such as "0.3 generic" gets that score and fault."""

    def verdicts(model, tokenizer, dialogues):
        run.judged += len(dialogues)
        said = (texts[-1].split() for texts in dialogues)
        return [
            Verdict({"score": float(w[0])}, w[1] if float(w[0]) < 0.5 else None)
            if w[0][0].isdigit()
            else Verdict({"score": 0.9})
            for w in said
        ]

    def run(*words, status=0, command="score"):
        run.judged = 0
        assert main([command, str(DIAGNOSER), *map(str, words)]) == status
        run.out, run.err = capsys.readouterr()
        return [json.loads(line) for line in run.out.splitlines() if line.startswith('{"')]

    run.judged = 0
    monkeypatch.setattr(DiagnosingSSN, "verdicts", verdicts)
    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def chat():
    """A record in which the assistant gives these replies."""

    def chat(*replies, **columns):
        turns = ((role, text) for reply in replies for role, text in (("user", "Well?"), ("assistant", str(reply))))
        return {**columns, "messages": [{"role": role, "content": text} for role, text in turns]}

    return chat
