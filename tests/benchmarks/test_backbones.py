import backbones

from hf_ssn.modeling.prompts import Prompt


def test_the_instruction_names_the_speakers_and_the_act():
    text = backbones.instruction(Prompt(["Hello.", "Tea?"], [True, False], "commissive", {}))
    assert text.startswith("B: Hello.\nA: Tea?\n")
    assert text.endswith("It must be an acceptance or a refusal.")


def test_a_prompted_model_is_compared_with_a_trained_one(
    backbone, make_generator, tokenizer, data, corpus_file, tmp_path, capsys
):
    generator = make_generator(acts=data["train"].features["acts"].feature.names)
    for name, model in (("plain", backbone), ("trained", generator)):
        for part in (model, tokenizer):
            part.save_pretrained(tmp_path / name)
    words = [tmp_path / "trained", "--prompted", tmp_path / "plain", "--data", corpus_file, "--contexts", 2]
    backbones.main(list(map(str, words)))
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[4:6]]
    assert [row[0].rpartition("/")[2] for row in rows] == ["trained", "plain, prompted"]
    assert all(0 <= float(row[1].split()[0]) <= 1 for row in rows)
