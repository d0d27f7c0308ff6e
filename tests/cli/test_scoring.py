"""`hf-ssn score` and the other commands' outputs, on the stored tiny scorers."""

import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from hf_ssn.cli.main import main

STORED = Path(__file__).parents[1] / "checkpoints/v1"
SCORER = STORED / "coherence"


def chat(*turns):
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


GOOD = chat(("user", "A tea, please."), ("assistant", "Small or large?"), ("user", "Large."))


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        output = capsys.readouterr()
        return output.err.splitlines()[-1] if status else output.out

    return run


@pytest.fixture
def score(run):
    return lambda *words: list(map(json.loads, run("score", SCORER, *words).splitlines()))


@pytest.mark.parametrize("bound", [("--min-score", 0), ("--top-share", 1)])
def test_what_cannot_be_judged_has_no_score_and_passes_no_filter(score, write_jsonl, tmp_path, caplog, bound):
    chats = [chat(), chat(("user", "Hi.")), chat(("user", "Hi."), ("user", "Anyone?")), GOOD]
    results = score(write_jsonl(chats), *bound, "--output", tmp_path / "kept.jsonl")
    assert [(result["score"], result["weakest_turn"]) for result in results[:3]] == [(None, None)] * 3
    assert json.loads((tmp_path / "kept.jsonl").read_text()) == GOOD
    assert "3 of 4 dialogues could not be judged" in caplog.text


@pytest.mark.parametrize("blank", ["", " \n", None, [], [{"type": "text", "text": ""}]])
def test_a_dead_bot_scores_zero(score, write_jsonl, blank):
    dead = chat(("user", "A tea, please."), ("assistant", blank), ("user", "Hello?"), ("assistant", blank))
    [result] = score(write_jsonl([dead]))
    assert (result["score"], result["turn_scores"], result["weakest_turn"]) == (0, [None, 0, None, 0], 1)


@pytest.mark.parametrize("place", range(4))
def test_a_user_who_gets_one_blank_reply_is_not_scored_against_themself(score, write_jsonl, place):
    turns = [("user", text) for text in ("A tea, please.", "Hello?", "Is anyone there?")]
    turns.insert(place, ("assistant", ""))
    [result] = score(write_jsonl([chat(*turns)]))
    assert (result["score"], result["turn_scores"].count(None), result["weakest_turn"]) == (0, 3, place)


def test_turn_scores_count_the_messages_of_the_user_s_record(score, write_jsonl):
    user, bot, last = GOOD["messages"]
    calls = [
        {"role": "assistant", "content": " ", "tool_calls": [{"id": "1"}]},
        {"role": "assistant", "content": [{"type": "text", "text": ""}, {"type": "tool_use"}]},
        {"role": "assistant", "content": None},
        {"role": "tool", "content": "Done."},
    ]
    messages = [{"role": "system", "content": "Be brief."}, user, *calls, bot, {"role": "user", "content": ""}, last]
    plain, full = score(source := write_jsonl([GOOD, {"messages": messages}]))
    first, second = plain["turn_scores"][1:]
    assert full["turn_scores"] == [*[None] * 6, first, None, second]
    assert (full["score"], full["place"]) == (plain["score"], f"{source}, line 2")
    assert full["weakest_turn"] == {1: 6, 2: 8}[plain["weakest_turn"]]


def test_a_table_s_turn_scores_name_their_rows(score, write):
    rows = ["a,3,bot,", "a,0,system,", "a,1,customer,A tea.", "a,2,bot,Large?", "a,4,customer,"]
    [result] = score(source := write("log.csv", "\n".join(["chat,turn,speaker,text", *rows])))
    assert result["turn_places"] == [f"{source}, line {line}" for line in (3, 4, 5, 2, 6)]
    assert [value is not None for value in result["turn_scores"]] == [False, False, True, True, False]
    assert (result["weakest_turn"], result["turn_scores"][3]) == (3, 0)


@pytest.mark.parametrize("command", [("score", SCORER, "--min-score", 0), ("data",)], ids=["score", "data"])
def test_an_output_replaces_a_file_only_when_asked_and_keeps_its_mode(run, write_jsonl, write, command):
    name, *rest = command
    words = [name, *rest[:1], source := write_jsonl([GOOD]), *rest[1:], "--output"]
    (output := write("out.jsonl", "mine")).chmod(0o600)
    assert "--overwrite" in run(*words, output, status=2)
    assert "is the source itself" in run(*words, source, "--overwrite", status=2)
    assert output.read_text() == "mine"
    run(*words, output, "--overwrite")
    assert ("Small or large?" in output.read_text(), output.stat().st_mode & 0o777) == (True, 0o600)


def test_an_output_inside_the_source_folder_is_refused(run, write):
    folder = write("logs/a.jsonl", json.dumps(GOOD)).parent
    assert "read as data" in run("score", SCORER, folder, "--min-score", 0, "--output", folder / "k.jsonl", status=2)
    assert "read as data" in run("data", folder, "--output", folder / "more/k.jsonl", status=2)


def test_the_output_is_written_though_nobody_reads_the_lines(write_jsonl, tmp_path):
    command = ["score", SCORER, write_jsonl([GOOD] * 50), "--min-score", "0", "--output", tmp_path / "kept.jsonl"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-m", "hf_ssn", *command], **pipes) as process:
        process.stdout.close()
    assert (process.returncode, len((tmp_path / "kept.jsonl").read_text().splitlines())) == (0, 50)


@pytest.mark.parametrize(("rows", "name"), [(20, "kept.xlsx"), (400, "which holds the job's progress,")])
def test_a_full_disk_gives_one_message(tmp_path, rows, name):
    book = openpyxl.Workbook()
    for row in [("chat", "text"), *((n // 2, f"Turn {n}.") for n in range(rows))]:
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    command = ["score", SCORER, tmp_path / "log.xlsx", "--min-score", "0", "--output", tmp_path / "kept.xlsx"]
    code = """
import resource, sys
from hf_ssn.cli.main import main
from hf_ssn.modeling.language import languages_of

list(languages_of(["Hello."], [True]))  # The identifier unpacks itself before the disk fills.
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
sys.exit(main())
"""
    result = subprocess.run([sys.executable, "-c", code, *command], capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert result.stderr.endswith(f"{name} was not written: File too large.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["log.xlsx"]


def test_ratings_take_columns_and_leave_out_totals_and_what_cannot_be_judged(run, write):
    rows = ["Asked,Said,Stars", "Tea?,Yes.,5", "Tea?,,1", ",Hello.,4", "Average,,3.3"]
    words = ["evaluate", SCORER, "--ratings", write("mine.csv", "\n".join(rows))]
    assert "--columns context=NAME,rating=NAME" in run(*words, status=2)
    assert "Unknown column role 'text'" in run(*words, "--columns", "text=Said", status=2)
    metrics = json.loads(run(*words, "--columns", "context=Asked,reply=Said,rating=Stars"))
    assert (metrics["mine/auc"], metrics["unscored_ratings"]) == (1, {"mine": 1})
