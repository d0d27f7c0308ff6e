import torch

from benchmarks.papers import backbones
from hf_ssn.evaluation.judge import labelled_utterances
from hf_ssn.modeling.prompts import Prompt


def test_the_instruction_names_the_speakers_and_the_act():
    text = backbones.instruction(Prompt(["Hello.", "Tea?"], [True, False], "commissive", {}))
    assert text.startswith("B: Hello.\nA: Tea?\n")
    assert text.endswith("It must be an acceptance or a refusal.")


def test_a_model_that_obeys_is_told_from_one_that_always_asks(
    backbone, generator, tokenizer, data, corpus_file, tmp_path, monkeypatch, capsys, read_table
):
    texts, acts = labelled_utterances(data["train"])
    generate = type(backbone).generate

    def obey(model, tokenizer, requests, **options):
        return [texts[acts.index(request.act)] for request in requests]

    def always_ask(model, **inputs):
        ids = generate(model, **inputs)
        kept = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        line = tokenizer("B: What would you like?", return_tensors="pt")["input_ids"]
        return torch.cat([ids[:, :kept], line.expand(len(ids), -1)], dim=1)

    monkeypatch.setattr(backbones, "seeded_replies", obey)
    monkeypatch.setattr(type(backbone), "generate", always_ask)
    for name, model in (("plain", backbone), ("trained", generator)):
        for part in (model, tokenizer):
            part.save_pretrained(tmp_path / name)
    words = [tmp_path / "trained", "--prompted", tmp_path / "plain", "--data", corpus_file, "--contexts", 2]
    backbones.main([*map(str, words), "--results", str(tmp_path / "results.md")])

    text = (tmp_path / "results.md").read_text()
    accuracies = {name: row["Accuracy"].split()[0] for name, row in read_table(text, "Each act").items()}
    assert accuracies == {"1: trained (ActGenerator)": "1.000", "plain, prompted": ".250"}
    assert str(tmp_path) not in text
    samples = read_table(capsys.readouterr().out, "Samples")
    assert {row["plain, prompted"] for row in samples.values()} == {"What would you like?"}
