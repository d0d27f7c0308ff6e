from benchmarks.speed import recipes
from hf_ssn.recipes.launch import RECIPES


def test_it_has_every_recipe():
    assert {recipe for recipe, _ in recipes.RUNS.values()} == RECIPES.keys()


def test_a_fault_is_shown_and_the_others_still_run(monkeypatch, capsys, read_table):
    monkeypatch.setitem(recipes.RUNS, "acts", ("acts", {"no_such_setting": 1}))
    monkeypatch.setattr(recipes, "STEPS", 1)
    assert recipes.main(["--recipes", "acts", "ssn", "--precisions", "bf16"]) == 1
    rows = read_table(capsys.readouterr().out, "1 steps")
    assert {name: row["Result"] for name, row in rows.items()} == {"`acts`": "fails", "`ssn`": "agrees"}
