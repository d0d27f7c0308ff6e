"""The commands as a user runs them, on the models of one real `hf-ssn demo` from a wheel."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from transformers import pipeline

from hf_ssn import load_dialogues
from hf_ssn.cli.main import main
from hf_ssn.data_scripts.corpora.demo import demo_dialogues
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS as ACTS
from hf_ssn.evaluation.judge import fit_judge

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHORTENED = {
    "train": ["--max-steps", "1", "--max-utterance-tokens", "8"],
    "booking": ["--epochs", "1", "--eval-dialogues", "2"],
}


def succeed(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The package alone, from a wheel that is built from its sdist."""
    folder = tmp_path_factory.mktemp("install")
    for name in ("hf_ssn", "modeling", "data_scripts"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True)
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    succeed(sys.executable, "-c", "import setuptools.build_meta as build; build.build_sdist('dist')", cwd=folder)
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--target", folder / "site"]
    succeed(sys.executable, "-m", "pip", "install", *offline, *folder.glob("dist/*"))
    return folder / "site"


@pytest.fixture(scope="module")
def demo(installed, ready, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    (folder / "modeling.py").write_text("raise ImportError('This belongs to the user.')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, installed)))}
    return folder / "runs/demo", succeed(installed / "bin/hf-ssn", "demo", cwd=folder, env=environment)


@pytest.fixture
def models(demo):
    return demo[0]


@pytest.fixture
def run(capsys):
    def run(*words):
        assert main(list(map(str, words))) == 0
        return capsys.readouterr().out

    return run


def test_the_wheel_has_every_file_and_nothing_outside_the_package(installed):
    def files(root):
        walked = os.walk(root / "hf_ssn", followlinks=True)
        return {Path(top, name).relative_to(root) for top, _, names in walked for name in names if ".pyc" not in name}

    assert files(installed) == files(ROOT)
    assert {path.name for path in installed.iterdir() if path.suffix != ".dist-info"} == {"bin", "hf_ssn"}


def test_the_demo_replies_with_each_act_and_scores_a_dialogue_above_its_shuffle(demo):
    replies = [re.search(rf"^  {act}: +([A-Z].*\w[.?!])$", demo[1], re.MULTILINE)[1] for act in ACTS]
    assert fit_judge(load_dialogues("demo")["train"])(replies) == ACTS
    ordered, shuffled = map(float, re.findall(r"coherence ([\d.]+)", demo[1]))
    assert ordered > shuffled + 0.1


def test_the_demo_opens_with_the_ready_scorer_from_the_wheel(demo):
    assert re.findall(r"^ +[\d.]+  (\w+) +assistant", demo[1].partition("\n\n")[0], re.M) == ["off_topic", "forgetting"]


def test_a_second_demo_shows_the_same_models(demo, run):
    weights = demo[0] / "generator/model.safetensors"
    written = weights.stat().st_mtime_ns
    assert run("demo", "--output-dir", demo[0]) == demo[1]
    assert weights.stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("name", "measure"), [("generator", "act_accuracy"), ("discriminator", "act_accuracy"), ("ssn", "order_accuracy")]
)
def test_evaluate_prints_one_object(run, models, name, measure):
    assert json.loads(run("evaluate", models / name, "--data", "demo"))[measure] > 0.9


def test_score_prints_a_line_for_each_dialogue_in_order(run, models, data, write_jsonl):
    chats = [{"id": "é", "utterances": data["train"][0]["utterances"]}, {"messages": []}, {"utterances": ["Hi.", ""]}]
    first, *rest = map(json.loads, run("score", models / "ssn", write_jsonl(chats)).splitlines())
    assert (first["id"], len(first["turn_scores"])) == ("é", len(chats[0]["utterances"]))
    assert 0.7 < first["score"] <= 1
    assert [(row["id"], row["score"], row["turn_scores"]) for row in rest] == [("2", None, []), ("3", 0, [None, 0])]


def test_reply_prints_the_reply_alone(run, models):
    context = "Are you free for a swim this weekend?"
    assert re.fullmatch(r"[A-Z].*\w\?\n", run("reply", models / "generator", "--act", "question", context))
    assert re.fullmatch(r"[A-Z].*\w[.?!]\n", run("reply", models / "generator", context))


def test_data_summarises_and_writes_every_dialogue(run, corpus_file, tmp_path):
    summary = json.loads(run("data", corpus_file, "--output", tmp_path / "out.jsonl"))
    written = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert sum(row.pop("split") == "test" for row in written) == summary["test"]["dialogues"]
    assert written == list(map(json.loads, corpus_file.read_text().splitlines()))


def test_train_takes_any_training_argument_and_prints_only_its_result(run, corpus_file, tmp_path):
    options = ["--max-steps=2", "--use_cpu", "--eval-strategy", "steps", "--logging-steps", "1"]
    result = json.loads(run("train", "ssn", "--data", corpus_file, "--output-dir", tmp_path, *options))
    assert result["ssn"] == str(tmp_path / "ssn")
    assert result["validation"]["triples"] > 0
    log = json.loads((tmp_path / "training/ssn/order/trainer_state.json").read_text())["log_history"]
    assert [entry["step"] for entry in log if "eval_loss" in entry] == [1, 2]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("reply {models}/generator --act joke Hi.", "inform, question, directive, commissive"),
        ("reply {models}/ssn Hi.", "expected a generator, but the model is SSNModel"),
        ("reply {models} Hi.", "Models within it"),
        ("score {models}/missing demo", "cannot load a model"),
        ("score {models}/ssn missing.jsonl", "missing.jsonl: no such file"),
        ("data {corpus} --output {corpus}", "is the source itself"),
        ("train ssn --data demo --output-dir {models}", "already holds a finished run"),
    ],
)
def test_bad_input_exits_2_with_one_message(models, corpus_file, capsys, command, message):
    assert main([word.format(models=models, corpus=corpus_file) for word in command.split()]) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert message in output.err.splitlines()[-1]


@pytest.fixture
def reader(models, tmp_path, monkeypatch, write_jsonl):
    """A reader's folder, with the files and the runs that the manual names. Its chats are synthetic."""
    shutil.copytree(models, tmp_path / "runs/demo", ignore=shutil.ignore_patterns("training"))
    shutil.copytree(models / "generator", tmp_path / "runs/other/generator")
    write_jsonl(demo_dialogues(260))
    context = ["Good morning.", "Hello, what can I get you?", "A tea, please."]
    ratings = {"Small or large?": 5, "Good morning.": 2, "": 1}
    write_jsonl([{"context": context, "reply": r, "rating": n} for r, n in ratings.items()], "ratings.jsonl")
    write_jsonl([{"utterances": [*context, r], "rating": n} for r, n in ratings.items()], "labelled.jsonl")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("backbone", ["t5"], indirect=True)
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_s_commands_and_python_run(
    page, reader, hub, backbone, tokenizer, encoder_folder, causal_folder, tiny_ready, run, monkeypatch
):
    for part in (backbone, tokenizer):
        part.save_pretrained("t5")
    monkeypatch.setattr("hf_ssn.evaluation.control.REQUESTS", 8)
    monkeypatch.setattr("hf_ssn.evaluation.generators.CAUSAL_REPLIES", 8)
    monkeypatch.setattr("hf_ssn.recipes.causal.BACKBONE", str(causal_folder))
    stand_ins = {"dailydialog": "chats.jsonl", "movie-booking": "demo", "google/flan-t5-small": "t5"}
    blocks = re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL)
    for language, block in blocks:
        if language == "python":
            with redirect_stdout(printed := io.StringIO()):
                exec(block.replace("HuggingFaceTB/SmolLM2-135M", str(causal_folder)), {})
            assert printed.getvalue()
            continue
        for program, *words in (shlex.split(line, comments=True) for line in block.splitlines()):
            if program == "make":
                assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
                continue
            assert program == "hf-ssn"
            words, target = (words[:-2], words[-1]) if ">" in words else (words, os.devnull)
            words = [stand_ins.get(word, word) for word in words] + SHORTENED.get(words[0], [])
            if words[:2] in (["train", "coherence"], ["train", "tagger"]) or "--acts-from" in words:
                words += ["--encoder", encoder_folder]
            Path(target).write_text(output := run(*words))
            assert output.strip() or words[0] == "reply"  # A generator of one step may say nothing.


def test_every_command_takes_columns_and_evaluate_can_keep_copies(run, models, data, write, tmp_path):
    texts = data["train"][0]["utterances"]
    rows = "".join(f"{split}\t{split}\t{text}\n" for split in ("train", "test") for text in [*texts, ""])
    source = ["--columns", "dialogue=C,text=Said", write("log.tsv", f"C\tsplit\tSaid\n{rows}")]
    assert len(run("score", models / "ssn", *source).splitlines()) == 2
    shown = json.loads(run("data", *source, "--output", tmp_path / "out.parquet", "--export", "examples"))
    assert (shown["overlap"]["test_in_train"], shown["skipped"]["a row with no text"]["count"]) == (1, 2)
    metrics = json.loads(run("evaluate", models / "ssn", *source[:2], "--data", source[2], "--keep-copies"))
    assert (metrics["dialogues"], metrics["copies_kept"]) == (1, 1)


def test_a_greedy_reply_does_not_loop(models):
    replier = pipeline("dialogue-reply", str(models / "generator"))
    favourites = replier.tokenizer.encode(" the a you to it is for of", add_special_tokens=False)
    looping = [[[token], 1000.0 * rank] for rank, token in enumerate(favourites, 1)]  # Whatever the demo learned.

    def repeats(**options):
        output = replier({"context": ["Hello there."]}, sequence_bias=looping, max_new_tokens=20, **options)
        words = output["reply"].split()
        runs = list(zip(words, words[1:], words[2:], strict=False))
        return len(runs) - len(set(runs))

    assert repeats() == 0 < repeats(no_repeat_ngram_size=0)


def test_best_of_n_gives_the_act_more_often_than_one_sample(run, models):
    replier, judge = pipeline("dialogue-reply", str(models / "generator")), fit_judge(load_dialogues("demo")["train"])
    inputs, loose = (
        [{"context": ["Hello there."], "act": act} for act in ACTS * 15],
        {"do_sample": True, "temperature": 4.0},  # Or one sample has the act so often that little can be gained.
    )
    hits = []
    for options in ({}, {"best_of": 8, "rerank_by": [models / "discriminator", models / "ssn"]}):
        results = replier(inputs, **loose, **options)
        hits.append(
            sum(act == row["act"] for act, row in zip(judge([row["reply"] for row in results]), results, strict=True))
        )
    assert hits[1] > hits[0] + 5
    assert run("reply", models / "generator", "--act", "question", "--best-of", 4, "Hello there.").endswith("?\n")
