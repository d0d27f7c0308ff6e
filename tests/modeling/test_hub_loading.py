"""Models from the Hub, with the real clients and a server on loopback."""

import pytest

import hf_ssn
from hf_ssn.modeling.loading import load_encoder, load_model

CHAT = ["Hello.", "Hi, what can I get you?", "A tea, please.", "Large?"]


def files_of(model, tokenizer, folder):
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_revision_can_be_pinned(hub, make_ssn, tokenizer, tmp_path):
    hub.repos["model", "owner/pinned"] = files_of(make_ssn(), tokenizer, tmp_path / "new")
    hub.tags["owner/pinned", "v1"] = files_of(make_ssn(), tokenizer, tmp_path / "old")

    def score(*args, **kwargs):
        return hf_ssn.CoherenceScorer(*args, **kwargs).score_replies([CHAT])

    assert score("owner/pinned") == score(tmp_path / "new") != score(tmp_path / "old")
    assert score("owner/pinned@v1") == score("owner/pinned", revision="v1") == score(tmp_path / "old")
    assert hf_ssn.CoherenceReward("owner/pinned", revision="v1")([CHAT[:3]], CHAT[3:]) == score(tmp_path / "old")
    with pytest.raises(ValueError, match="Only a model on the Hub has a revision"):
        score(tmp_path / "new", revision="v1")


@pytest.mark.parametrize("load", [load_model, load_encoder])
@pytest.mark.parametrize("path", ["runs/snn", "./other/snn", "a/b/snn", "/nowhere/snn", "~/no-such-snn"])
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, tmp_path, monkeypatch, load, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    with pytest.raises(ValueError, match="no such folder"):
        load(path)
    assert hub.asked == []


@pytest.mark.parametrize("load", [load_model, load_encoder])
def test_a_refusal_keeps_its_reason_and_says_what_to_do(hub, load):
    hub.repos["model", "owner/gated"], hub.gated = {}, {"owner/gated"}
    with pytest.raises(ValueError, match=r"Access is restricted\. Ask for access.*hf auth login"):
        load("owner/gated")
    with pytest.raises(ValueError, match="If it is private, run `hf auth login`"):
        load("owner/private")
