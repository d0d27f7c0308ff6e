import pytest
import torch

import hf_ssn
from hf_ssn.modeling.errors import InputError


@pytest.fixture
def build(generator, discriminator, tokenizer, tmp_path):
    def build(own=None, **settings):
        args = hf_ssn.DialogueGANArguments(tmp_path, use_cpu=True, **settings)
        reward = hf_ssn.LocalReward(discriminator, tokenizer)
        common = {"processing_class": tokenizer, "optimizer_cls_and_kwargs": own}
        return hf_ssn.DialogueGANTrainer(generator, args, reward=reward, **common).create_optimizer()

    return build


def group_of(optimizer, weight):
    [group] = [group for group in optimizer.param_groups if any(weight is other for other in group["params"])]
    return group


def test_each_network_has_its_rate_and_biases_do_not_decay(build, generator, discriminator):
    optimizer = build(learning_rate=0.1, discriminator_learning_rate=0.2, weight_decay=0.3, adam_beta1=0.5)
    for network, rate in ((generator, 0.1), (discriminator, 0.2)):
        for name, weight in network.named_parameters():
            group = group_of(optimizer, weight)
            assert (group["lr"], group["betas"][0], group["weight_decay"]) == (rate, 0.5, 0 if "bias" in name else 0.3)


def test_the_options_of_another_optimiser_reach_it(build, generator):
    weight = generator.decoder.weight_hh_l0
    assert group_of(build(optim="sgd", optim_args="momentum=0.7"), weight)["momentum"] == 0.7
    assert group_of(build((torch.optim.SGD, {"lr": 0.25})), weight)["lr"] == 0.25


@pytest.mark.parametrize(
    "settings", [{"optim_args": "momentum=0.7"}, {"adam_beta2": 0.5, "optim": "sgd"}, {"optim_target_modules": ["x"]}]
)
def test_a_setting_that_the_optimiser_would_ignore_is_refused(build, settings):
    with pytest.raises(InputError, match=f"no use for {next(iter(settings))}"):
        build(**settings)


def test_an_optimiser_that_takes_no_groups_is_refused(build):
    with pytest.raises(InputError, match="a learning rate for each network"):
        build((lambda: None, {}))
