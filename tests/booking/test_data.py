import json
import pickle

import pytest

from hf_ssn.booking.data.files import GOALS, ROWS, TEMPLATES, load_booking
from hf_ssn.booking.data.schema import Goal
from hf_ssn.data_scripts.io import limits
from hf_ssn.modeling.errors import InputError

GOAL = {"inform_slots": {"moviename": "amélie", "numberofpeople": 2}, "request_slots": {"date": "UNK"}}
PYTHON_2_ROWS = b"(dp1\nI0\n(dp2\nS'moviename'\np3\nS'am\\xc3\\xa9lie'\np4\nss."


@pytest.fixture
def load(write):
    def load(rows=PYTHON_2_ROWS, goals=(GOAL,)):
        write(f"data/{ROWS}.json", rows)
        return load_booking(write(f"data/{GOALS}.json", json.dumps(goals)).parent)

    return load


@pytest.mark.parametrize(
    "rows",
    [
        PYTHON_2_ROWS,
        PYTHON_2_ROWS.replace(b"\n", b"\r\n"),
        pickle.dumps([{"moviename": "amélie"}]),
        '\ufeff{"7": {"moviename": "amélie", "city": null}}\r\n',
        '[{"moviename": "amélie"}]'.encode("utf-16"),
    ],
)
def test_pickles_and_json_give_the_same(load, rows):
    data = load(rows)
    assert data.rows == [{"moviename": "amélie"}]
    assert data.goals == [Goal({"moviename": "amélie", "numberofpeople": "2"}, ("date", "ticket"))]


def test_the_first_template_of_a_shape_counts_and_an_archive_loads(write):
    listed = [{"inform_slots": ["city"], "request_slots": [], "nl": {"usr": words}} for words in ("In $city$.", "No.")]
    files = {f"{ROWS}.p": PYTHON_2_ROWS, f"{GOALS}.json": json.dumps([GOAL])}
    files[f"{TEMPLATES}.json"] = json.dumps({"dia_acts": {"inform": listed, "deny": []}})
    data = load_booking(write("D3Q.zip", {f"src/data/{name}": content for name, content in files.items()}))
    assert data.templates == {("inform", frozenset({"city"}), frozenset()): {"usr": "In $city$."}}


def test_a_pickle_runs_no_code(load, tmp_path):
    with pytest.raises(InputError, match=r"names the Python object os\.mkdir"):
        load(f"(cos\nmkdir\n(V{tmp_path / 'made'}\ntRl.")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rows": PYTHON_2_ROWS[:-3]}, "this pickle cannot be read"),
        ({"rows": "[{"}, "not valid JSON.*line 1"),
        ({"rows": '[{"city": "é"}]'.encode("cp1252")}, "not UTF-8"),
        ({"rows": "[]"}, "at least one row"),
        ({"rows": '[{"city": ["ely"]}]'}, "row 0: city must be text"),
        ({"goals": [GOAL, "film"]}, "goal 1: expected an object"),
        ({"goals": [{"inform_slots": {"city": "ely"}}]}, "must have a moviename"),
        ({"goals": [{"inform_slots": {"film": "x"}}]}, "'film' is not one of city, date"),
        ({"goals": [GOAL | {"request_slots": ["moviename"]}]}, "moviename is in both"),
    ],
)
def test_bad_data_names_its_place_and_cause(load, given, message):
    with pytest.raises(InputError, match=message):
        load(**given)


def test_a_missing_file_and_the_limits(load, write, monkeypatch):
    with pytest.raises(InputError, match=f"{GOALS}.json or"):
        load_booking(write(f"half/{ROWS}.p", PYTHON_2_ROWS).parent)
    monkeypatch.setattr(limits, "MAX_BOOKING_ITEMS", 1)
    with pytest.raises(InputError, match="limit of 1 goals"):
        load(goals=[GOAL, GOAL])
    monkeypatch.setattr(limits, "MAX_BOOKING_BYTES", 20)
    with pytest.raises(InputError, match="limit of 20 bytes"):
        load()
