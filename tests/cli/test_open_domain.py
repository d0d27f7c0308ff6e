import json

import pytest
from transformers import AutoModel, pipeline

from hf_ssn.cli.main import main

TINY = {"tokenizer.vocab-size": 400, "max-utterance-tokens": 8, "per-device-train-batch-size": 8, "cycles": 2}
TINY |= {"likelihood.max-steps": 2}


def train(corpus, folder, *options):
    words = [word for name, value in TINY.items() for word in (f"--{name}", value)]
    return main(list(map(str, ["train", "open-domain", "--data", corpus, "--output-dir", folder, *words, *options])))


@pytest.mark.parametrize(
    ("options", "partner", "steps", "logged"),
    [
        (["--method", "ssn"], ("ssn", "SSNModel"), 4, "reward/rollout_ssn"),
        (["--rollouts", 0], ("ssn", "SSNModel"), 4, "value/loss"),
        (["--method", "REGS"], ("discriminator", "HistoryDiscriminator"), 12, "reward/rollout_history"),
        (["--method", "ael"], ("discriminator", "TokenDiscriminator"), 4, "reward/ael"),
        (["--method", "mle"], None, 2, "likelihood_loss"),
    ],
)
def test_each_method_trains_and_its_models_work(corpus_file, tmp_path, capsys, options, partner, steps, logged):
    if partner:
        options = [*options, f"--{'order' if partner[0] == 'ssn' else 'pretraining'}.max-steps", 2]
    assert train(corpus_file, tmp_path, *options) == 0
    printed = json.loads(capsys.readouterr().out)
    assert list(printed) == ["generator", *(partner or [])[:1], "validation"]
    assert "act_accuracy" not in printed["validation"]
    state = json.loads((tmp_path / "training/open-domain/adversarial/trainer_state.json").read_text())
    assert state["global_step"] == steps
    assert any(logged in entry for entry in state["log_history"])

    reply = pipeline("dialogue-reply", printed["generator"])
    with pytest.raises(ValueError, match="trained without acts"):
        reply({"context": ["Hello."], "act": "question"})
    if partner:
        assert type(AutoModel.from_pretrained(printed[partner[0]])).__name__ == partner[1]
        assert reply({"context": []}, best_of=2, rerank_by=printed[partner[0]])["act"] is None
        assert main(["evaluate", printed[partner[0]], "--data", str(corpus_file)]) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "gan"], "one of ssn, regs, ael, mle"),
        (["--method", "regs", "--start.ssn", "somewhere"], "no use for --start.ssn"),
        (["--cycles", 0], "cycles 1 or more"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(corpus_file, tmp_path, capsys, options, message):
    assert train(corpus_file, tmp_path, *options) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
