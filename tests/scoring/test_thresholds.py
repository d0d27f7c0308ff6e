"""`hf-ssn evaluate --labels`."""

import json

import pytest
from sklearn.metrics import precision_score, recall_score

REPLIES = ["0.1 generic", "0.3 generic", "0.52", "0.57", "0.83", "0.9"]
BROKEN = [True, True, False, True, False, False]


@pytest.fixture
def evaluate(score):
    def evaluate(source, *words, status=0):
        score("--labels", source, *words, status=status, command="evaluate")
        return score.err if status else json.loads(score.out)

    return evaluate


def check(metrics):
    for row in metrics["thresholds"]:
        flagged = [float(reply.split()[0]) < row["threshold"] for reply in REPLIES]
        assert row["recall"] == pytest.approx(recall_score(BROKEN, flagged), abs=1e-4)
        assert row["precision"] == (pytest.approx(precision_score(BROKEN, flagged), abs=1e-4) if any(flagged) else None)
    recommended = metrics["recommended"]
    assert [recommended[key] for key in ("threshold", "precision", "recall")] == [0.7, 0.75, 1]
    assert recommended["intervals"]["recall"] == [0.4385, 1]


@pytest.mark.parametrize(
    ("column", "bad", "good", "words"),
    [
        ("label", "Bad", "OK", ""),
        ("broken", True, False, ""),
        ("ok", 0, 1.0, ""),
        ("rating", 1, 5, "--broken 1"),
        ("label", 1, 0, "--broken 1"),
        ("QA result", "X", "O", "--broken x --columns label=qa_result"),
    ],
)
def test_labels_on_dialogues(evaluate, score, chat, write_jsonl, column, bad, good, words):
    records = [chat(reply, **{column: bad if own else good}) for reply, own in zip(REPLIES, BROKEN, strict=True)]
    metrics = evaluate(
        write_jsonl([*[chat(0.7, queue={column: bad})] * 120, *records, chat(**{column: good})]), *words.split()
    )
    check(metrics["dialogues"])
    assert (metrics["dialogues"]["unscored"], score.judged, "messages" in metrics) == (1, 6, False)


def test_labels_on_messages(evaluate, chat, write_jsonl):
    record = chat(*REPLIES)
    for message, own in zip(record["messages"][1::2], BROKEN, strict=True):
        message["label"] = "bad" if own else "good"
    record["messages"].insert(0, {"role": "system", "content": "Be brief."})
    check(evaluate(write_jsonl([record]))["messages"])


def test_a_scale_is_cut_in_the_middle(evaluate, chat, write_jsonl):
    records = [chat(reply, rating=rating) for reply, rating in zip(REPLIES, [1, "2,5", 3, 2, 5, 4], strict=True)]
    check((metrics := evaluate(write_jsonl(records)))["dialogues"])
    assert metrics["broken_labels"] == ["1", "2", "2.5"]


@pytest.mark.parametrize(
    ("where", "kinds"), [("{0},{0}", ["dialogues"]), ("{0},", ["dialogues"]), (",{0}", ["dialogues", "messages"])]
)
def test_a_table_s_labels_are_read_in_each_way_that_they_may_be_meant(evaluate, write, where, kinds):
    rows = ["chat,speaker,text,label"]
    for number, (reply, own) in enumerate(zip(REPLIES, BROKEN, strict=True)):
        first, second = where.format("bad" if own else "good").split(",")
        rows += [f"{number},user,Well?,{first}", f"{number},bot,{reply},{second}"]
    metrics = evaluate(write("a.csv", "\n".join([*rows, "0,user,Bye.,"])))
    assert list(metrics)[3:] == kinds
    for kind in kinds:
        check(metrics[kind])


def test_labels_that_differ_within_a_dialogue_are_of_its_messages(evaluate, write):
    rows = [f"a,user,Well?,\na,bot,{reply},{own}" for reply, own in zip(REPLIES, BROKEN, strict=True)]
    check((metrics := evaluate(write("a.csv", "\n".join(["chat,speaker,text,broken", *rows]))))["messages"])
    assert "dialogues" not in metrics


def test_no_threshold_is_recommended_where_the_broken_ones_score_higher(evaluate, chat, write_jsonl, caplog):
    metrics = evaluate(write_jsonl([chat(0.9, label="bad"), chat(0.6, label="good")]))
    assert (metrics["dialogues"]["recommended"], "not clearly better than chance" in caplog.text) == (None, True)


@pytest.mark.parametrize(
    ("labels", "words", "message"),
    [
        ([4, 5], "", "Name each that means broken"),
        ([0, 1], "", "Name each that means broken, as in --broken 0"),
        (["bad", "unsure"], "", "are 'bad', 'unsure'"),
        (["a", "b"], "--broken c", "No label in 'label' is 'c'"),
        (["good", "good"], "", "some that are broken and some that are not"),
        ([None, ""], "", "no dialogue or message has a label"),
    ],
)
def test_labels_whose_meaning_is_open_are_refused(evaluate, chat, write_jsonl, labels, words, message):
    assert message in evaluate(write_jsonl([chat(0.8, label=label) for label in labels]), *words.split(), status=2)
