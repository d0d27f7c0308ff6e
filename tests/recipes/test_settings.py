import pytest

from hf_ssn.recipes.launch import RECIPES, prepare
from hf_ssn.recipes.parsing import parsed
from hf_ssn.recipes.settings import settable_fields


@pytest.fixture
def settings(data, tmp_path):
    return lambda name, changes, size=None: prepare(str(name), lambda: data, tmp_path, size, changes, False)[0].settings


def test_a_bare_setting_changes_every_section_that_has_it(settings):
    changed = settings("acts", {"learning-rate": "2e-3", "adversarial.learning_rate": "1e-4", "generator-steps": "3"})
    assert [changed[stage]["learning_rate"] for stage in ("likelihood", "pretraining", "adversarial")] == [
        2e-3,
        2e-3,
        1e-4,
    ]
    assert changed["adversarial"]["generator_steps"] == 3
    assert "generator_steps" not in changed["pretraining"]


def test_epochs_replace_a_recipes_steps_but_not_the_users(settings):
    assert "max_steps" not in settings("open-domain", {"num-train-epochs": "2"})["pretraining"]
    assert settings("open-domain", {"order.max-steps": "3", "num-train-epochs": "2"})["order"]["max_steps"] == 3


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("max_steps", "1e3", 1000),
        ("max_steps", "-1", -1),
        ("learning_rate", " 1e-3", 0.001),
        ("weight_decay", "1.0", 1),
        ("use_cpu", "True", True),
        ("data_seed", None, None),
        ("save_strategy", False, "no"),
        ("report_to", ["none"], ["none"]),
        ("lr_scheduler_kwargs", {"last_epoch": -1}, {"last_epoch": -1}),
    ],
)
def test_a_value_is_read_as_its_fields_type(settings, name, given, expected):
    value = settings("ssn", {name: given})["order"][name]
    assert (value, type(value)) == (expected, type(expected))


def test_every_setting_of_every_recipe_refuses_a_value_of_no_type():
    for kind in {kind for recipe in RECIPES.values() for kind in recipe.sections.values()}:
        for name, field in settable_fields(kind).items():
            with pytest.raises(ValueError, match=f"{name} must be"):
                parsed(name, [[1]], field.type)


def test_one_value_is_a_list_where_only_a_list_will_do(settings):
    assert settings("acts", {"kernel-sizes": "3"})["discriminator"]["kernel_sizes"] == [3]


def test_a_backbone_has_no_paper_size(settings):
    with pytest.raises(ValueError, match="leave out --size paper"):
        settings("acts", {"backbone": "any"}, "paper")


def test_the_paper_size_has_the_published_widths(settings):
    generator, ssn = settings("acts", {}, "paper")["generator"], settings("ssn", {}, "paper")["ssn"]
    assert [generator[f"{part}_hidden_size"] for part in ("context", "encoder", "decoder")] == [600, 300, 400]
    assert [ssn[f"{part}_hidden_size"] for part in ("pair", "reasoning", "mlp")] == [256, 1024, 512]


def test_a_file_as_people_type_it_changes_its_recipe_and_options_change_the_file(settings, tmp_path):
    path = tmp_path / "mine.yaml"
    text = "recipe: ssn\r\nssn:\r\nseed: 1\r\norder:\r\n  learning_rate: 1e-4\r\n  save_strategy: no\r\n"
    path.write_bytes(text.encode("utf-8-sig"))
    order = settings(path, {"seed": "2"})["order"]
    assert (order["learning_rate"], order["save_strategy"], order["seed"]) == (1e-4, "no", 2)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("act", {}, "Unknown recipe 'act'. Give one of acts, chat, ssn"),
        ("acts", {"lerning-rate": "1"}, "Did you mean learning_rate"),
        ("acts", {"gan.seed": "1"}, "Unknown section 'gan'"),
        ("acts", {"max-steps": "1.5"}, "max-steps must be int, not '1.5'"),
        ("acts", {"learning-rate": "fast"}, "must be float"),
        ("acts", {"learning-rate": True}, "must be float, not True"),
        ("acts", {"learning-rate": "1e999"}, "must be a finite number"),
        ("acts", {"kernel-sizes": ["2", "x"]}, "kernel-sizes must be int"),
        ("acts", {"max-steps": "0"}, "max-steps must be above 0"),
        ("acts", {"likelihood.seed": "1", "seed": "2"}, "likelihood.seed is undone by a later seed"),
        ("acts", {"likelihood-share": "2"}, "adversarial: likelihood_share must be from 0 to 1"),
        ("acts", {"channels": "0"}, "discriminator: channels must be at least 1"),
        ("coherence", {"damaged-share": "15"}, "data: damaged_share must be from 0 to 1"),
        ("ssn", {"per-device-train-batch-size": "0"}, "must be above 0"),
        ("ssn", {"resume-from-checkpoint": True}, "repeat its command"),
        ("ssn", {"sampling": "loose"}, "sampling must be one of strict, paper"),
    ],
)
def test_a_bad_setting_is_refused_before_training(settings, name, changes, message):
    with pytest.raises(ValueError, match=message):
        settings(name, changes)


def test_a_recipe_file_cannot_run_code(settings, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(f"recipe: !!python/object/apply:os.mkdir ['{tmp_path}/made']")
    with pytest.raises(ValueError, match="not valid YAML"):
        settings(path, {})
    assert not (tmp_path / "made").exists()
