import pytest

from hf_ssn.recipes.launch import prepare
from hf_ssn.recipes.settings import settable_fields


@pytest.fixture
def run(data, tmp_path, generator, discriminator, tokenizer, scorer_folder):
    """A prepared run, whose options may name the models GENERATOR, DISCRIMINATOR and SCORER."""
    folders = {"GENERATOR": tmp_path / "g", "DISCRIMINATOR": tmp_path / "d", "SCORER": scorer_folder}
    for name, model in (("GENERATOR", generator), ("DISCRIMINATOR", discriminator)):
        for part in (model, tokenizer):
            part.save_pretrained(folders[name])

    def run(command):
        recipe, *words = command.split()
        changes = {name: folders.get(value, value) for name, value in (word.split("=") for word in words)}
        return prepare(recipe, lambda: data, tmp_path / "run", None, changes, False)[0]

    return run


@pytest.mark.parametrize(
    "command",
    [
        "ssn label-smoothing-factor=0.1",
        "ssn train-sampling-strategy=sequential",
        "ssn do-train=false",
        "ssn do-predict=true",
        "ssn eval-steps=5",
        "ssn save-strategy=epoch save-steps=5",
        "ssn optim=sgd adam-beta1=0.5",
        "ssn lr-scheduler-type=constant warmup-steps=5",
        "ssn max-steps=3 num-train-epochs=2",
        "coherence neftune-noise-alpha=5",
        "ssn gradient-checkpointing=true",
        "open-domain gradient-checkpointing=true",
        "acts backbone=any decoder-hidden-size=8",
        "acts backbone=any vocab-size=300",
        "acts backbone=any start.discriminator=DISCRIMINATOR embedding-size=8",
        "acts start.generator=GENERATOR likelihood.max-steps=3",
        "acts start.discriminator=DISCRIMINATOR channels=3",
        "acts rollouts=2 token-weight=2",
        "acts ssn-weight=2",
        "acts likelihood-share=1 act-weight=2",
        "acts backbone=gru discriminator-steps=0 discriminator-learning-rate=0.1",
        "open-domain regs.hidden-size=8",
        "open-domain method=regs samples=3",
        "open-domain method=ael rollouts=2",
        "open-domain method=mle rollouts=2",
        "open-domain method=mle likelihood-share=0.5",
        "open-domain method=mle context-weight=0.5",
        "open-domain max-steps=4 cycles=2",
        "open-domain random-act-share=0.5",
        "open-domain start.ssn=SCORER discriminator-steps=2",
        "open-domain start.generator=GENERATOR method=regs lowercase=true",
    ],
)
def test_a_setting_that_the_run_would_not_use_is_refused_by_name(run, command):
    rest, last = command.rsplit(maxsplit=1)
    run(rest)
    with pytest.raises(ValueError, match=f"no use for {last.partition('=')[0]}: "):
        run(command)


@pytest.mark.parametrize("command", ["ssn matching-window=3", "coherence token-dropout=0.3", "tagger embedding-size=8"])
def test_a_setting_of_another_kind_of_model_is_unknown(run, command):
    with pytest.raises(ValueError, match=f"Unknown setting '{command.split()[1].partition('=')[0]}'"):
        run(command)


def test_a_stopped_run_resumes_without_a_setting_that_its_model_no_longer_has(run):
    stopped = run("ssn")
    stopped.identity["settings"]["ssn"]["matching_window"] = 3
    stopped.open(["ssn"])
    assert run("ssn").started_alike
    assert not run("ssn token-dropout=0.3").started_alike


@pytest.mark.parametrize(
    ("command", "section", "key", "value"),
    [
        ("ssn do-train=true label-smoothing-factor=0", "order", "do_train", True),
        ("ssn eval-strategy=steps eval-steps=5", "order", "eval_steps", 5),
        ("tagger neftune-noise-alpha=5", "tagging", "neftune_noise_alpha", 5),
        ("acts backbone=any embedding-size=8 max-context-tokens=32", "discriminator", "embedding_size", 8),
        ("acts start.generator=GENERATOR max-steps=3", "adversarial", "max_steps", 3),
        ("open-domain start.ssn=SCORER rollouts=0 discriminator-steps=2", "adversarial", "discriminator_steps", 2),
        ("open-domain method=mle context-window=1", "generator", "context_window", 1),
    ],
)
def test_one_section_that_uses_a_setting_is_enough(run, command, section, key, value):
    assert run(command).settings[section][key] == value


@pytest.mark.parametrize("command", ["acts backbone=any reads-context=false", "open-domain method=mle", "coherence"])
def test_each_setting_that_is_called_unused_exists(run, command):
    prepared = run(command)
    for section, _, key in (name.partition(".") for name in prepared.unused):
        key = key.replace("activation_check", "gradient_check")  # Older transformers has only that name.
        assert not key or key in settable_fields(prepared.recipe.sections[section])


def test_a_bare_setting_reaches_only_the_trainers_that_take_it(run):
    prepared = run("open-domain include-num-input-tokens-seen=all")
    assert [prepared.arguments(stage).include_num_input_tokens_seen for stage in ("likelihood", "order")] == [
        "all",
        "no",
    ]


def test_a_files_settings_are_judged_unless_an_option_replaces_them(run, write):
    path = write("mine.yaml", "recipe: ssn\nnum_train_epochs: 2")
    assert run(f"{path} max-steps=3").settings["order"]["max_steps"] == 3
    path = write("mine.yaml", "recipe: open-domain\nrollouts: 2")
    with pytest.raises(ValueError, match=r"no use for rollouts, in .*mine.yaml: the method is mle"):
        run(f"{path} method=mle")
    path = write("mine.yaml", "recipe: acts\nsize: paper")
    with pytest.raises(ValueError, match="a size of its own"):
        run(f"{path} backbone=any")
