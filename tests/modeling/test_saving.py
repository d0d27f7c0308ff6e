import os
import re
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer, TrainerCallback, TrainingArguments

import hf_ssn
from hf_ssn.modeling.saving import SavedModel

STORED = Path(__file__).parents[1] / "checkpoints/v1"
WITHOUT_THE_PACKAGE = """
import sys
sys.modules["hf_ssn"] = None
for snippet in sys.argv[2:]:
    exec(snippet, {})
import transformers
transformers.AutoModel.from_pretrained("someone/remote").save_pretrained(sys.argv[1])
"""


def descendants(base):
    return {kind for child in base.__subclasses__() for kind in (child, *descendants(child))}


def snippet(card, folder=""):
    return re.search(r"```python\n(.*?)```", card, re.DOTALL)[1].replace('"."', repr(str(folder)))


def test_each_cards_snippet_gives_the_same_without_the_package(hub, causal_ssn_folder, tmp_path, capsys):
    snippets, kinds = [], set()
    newer = STORED.parent / "v2/diagnoser", causal_ssn_folder
    for stored in (*sorted(path.parent for path in STORED.glob("*/config.json")), *newer):
        parts = [AutoModel.from_pretrained(stored)]
        parts += [AutoTokenizer.from_pretrained(stored)] if (stored / "tokenizer.json").exists() else []
        for part in parts:
            part.save_pretrained(folder := tmp_path / stored.name)
            if stored.name == "generator":
                part.push_to_hub("remote")
        kinds.add(type(parts[0]))
        snippets.append(snippet((folder / "README.md").read_text(), folder))
    assert kinds == {
        kind
        for kind in descendants(SavedModel)
        if ".modeling_" in kind.__module__ and kind.config_class and kind.config_class.model_type
    }
    snippets.insert(0, snippet(hub.repos["model", "someone/remote"]["README.md"].decode()))
    capsys.readouterr()
    for code in snippets:
        exec(code, {})
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, tmp_path / "again", *snippets]
    result = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"HF_HUB_OFFLINE": "0"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout == capsys.readouterr().out != ""
    for path in (tmp_path / "again").glob("*.py"):
        assert path.read_bytes() == (tmp_path / "generator" / path.name).read_bytes()
    assert (tmp_path / "again/config.json").read_text() == (tmp_path / "generator/config.json").read_text()


@pytest.mark.parametrize("name", ["ssn", "coherence", "generator", "backbone", "tagger", "discriminator", "policy"])
def test_a_checkpoint_carries_no_other_model_s_code(tmp_path, name):
    (model := AutoModel.from_pretrained(STORED / name)).save_pretrained(tmp_path)
    assert [path.stem for path in tmp_path.glob("modeling_*.py")] == [type(model).__module__.rpartition(".")[2]]
    assert (tmp_path / "kernels.py").exists() == (name not in ("backbone", "policy"))


def test_a_card_is_renewed_unless_its_text_was_edited(ssn, tmp_path):
    ssn.save_pretrained(tmp_path)
    path = tmp_path / "README.md"
    path.write_text(path.read_text().replace("tags:", "license: mit\ntags:"))
    ssn.config.provenance = {"dialogues": 1200, "results": {"accuracy": 0.8, "intervals": {"accuracy": [0.7, 0.9]}}}
    ssn.save_pretrained(tmp_path)
    card = ModelCard.load(path)
    assert (card.data.license, card.data.library_name) == ("mit", "transformers")
    assert "| `accuracy` | 0.8 | 0.700 to 0.900 |" in card.text
    path.write_text(edited := path.read_text().replace("1,200 dialogues.", "Our support logs."))
    ssn.save_pretrained(tmp_path)
    assert path.read_text() == edited


def test_training_drops_earlier_results_and_keeps_earlier_licences(ssn, tokenizer, data, tmp_path):
    ssn.config.provenance = {
        "source": "films",
        "licence": "CC BY 4.0",
        "licence_id": "cc-by-4.0",
        "results": {"old": 1},
    }
    args = TrainingArguments(tmp_path, use_cpu=True, max_steps=1)
    hf_ssn.SSNTrainer(ssn, args, processing_class=tokenizer, train_dataset=data["train"]).train()
    card = ModelCard.load(tmp_path / "checkpoint-1/README.md")
    assert card.data.license == "cc-by-4.0"
    assert "Source: films" in card.text
    assert "`old`" not in card.text


def test_later_non_commercial_data_changes_the_cards_licence(ssn, tmp_path):
    ssn.config.provenance = first = {"licence_id": "apache-2.0"}
    ssn.save_pretrained(tmp_path)
    ssn.config.provenance = {"licence_id": "cc-by-nc-sa-4.0", "earlier": [first]}
    ssn.save_pretrained(tmp_path)
    assert ModelCard.load(tmp_path / "README.md").data.license == "cc-by-nc-sa-4.0"


def test_damaged_weights_or_another_kind_of_model_are_refused(tmp_path):
    with pytest.raises(ValueError, match="type 'ssn', but this one's type is 'act-generator'"):
        hf_ssn.SSNModel.from_pretrained(STORED / "generator")
    path = shutil.copytree(STORED / "generator", tmp_path / "generator") / "model.safetensors"
    whole, weights = path.read_bytes(), {name: tensor.clone() for name, tensor in load_file(path).items()}
    for size in (0, 100, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="damaged or cut short"):
            AutoModel.from_pretrained(path.parent)

    del weights["decoder.weight_hh_l0"], weights["token_bias"]
    save_file(weights, path, metadata={"format": "pt"})
    with pytest.raises(ValueError, match="lacks 2 of the weights"):
        AutoModel.from_pretrained(path.parent)
    loaded = AutoModel.from_pretrained(path.parent, ignore_mismatched_sizes=True, initializer_range=0.5).state_dict()
    assert all(0.4 < loaded.pop(name).abs().max() <= 0.5 for name in ("decoder.weight_hh_l0", "token_bias"))
    assert_close(loaded, weights, rtol=0, atol=0)


@contextmanager
def small_files():
    """Gives a function after which a write past 20 kB fails, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_failed_save_leaves_the_model_that_was_there(make_ssn, tmp_path):
    make_ssn().save_pretrained(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with small_files() as fill, pytest.raises(SafetensorError):
        fill()
        make_ssn(mlp_hidden_size=5).save_pretrained(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_resuming_after_a_full_disk_finds_the_last_whole_checkpoint(ssn, tokenizer, data, tmp_path, capsys):
    args = TrainingArguments(tmp_path, use_cpu=True, max_steps=3, save_steps=1, save_total_limit=1, disable_tqdm=True)
    trainer, steps = hf_ssn.SSNTrainer(ssn, args, processing_class=tokenizer, train_dataset=data["train"]), []

    class Filling(TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            steps.append(state.global_step)
            if len(steps) == 2:
                fill()

    trainer.add_callback(Filling)
    with small_files() as fill, pytest.raises(OSError, match="If the disk is full"):
        trainer.train()
    trainer.train(resume_from_checkpoint=True)
    assert steps == [1, 2, 2, 3]
