import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from hf_ssn.modeling import kernels


@pytest.fixture(autouse=True, params=["wide", "narrow", "stock"])
def backend(request, monkeypatch):
    monkeypatch.setattr(kernels, "USE_ONEDNN", request.param != "stock" and torch.backends.mkldnn.is_available())
    monkeypatch.setattr(kernels, "WIDE", request.param == "wide")
    monkeypatch.setattr(kernels, "MIN_WEIGHTS", 1)
    monkeypatch.setattr(kernels, "MIN_MULTIPLICATIONS", 1)
    monkeypatch.setattr(kernels, "MIN_REUSED_WEIGHTS", 0)


def operands(*rows, width=5):
    return [torch.randn(*shape, requires_grad=True) for shape in [(*rows, width), (7, width), (7,)]]


def assert_same_values_and_gradients(fast, plain, sources):
    assert_close(fast, plain)
    grad = torch.randn_like(plain)
    assert_close(*(torch.autograd.grad(result, sources, grad) for result in (fast, plain)))


@pytest.mark.parametrize("rows", [(1,), (40,), (3, 20), (0,)])
@pytest.mark.parametrize("count", [2, 3], ids=["no_bias", "bias"])
@pytest.mark.parametrize("width", [5, 9])
def test_linear_equals_the_stock_function(rows, count, width):
    sources = operands(*rows, width=width)[:count]
    assert_same_values_and_gradients(kernels.linear(*sources), F.linear(*sources), sources)


@torch.no_grad()
def test_a_multiplier_equals_the_stock_function():
    inputs, weight, bias = operands(9)
    assert_close(kernels.multiplier(weight, bias)(inputs), F.linear(inputs, weight, bias))


@pytest.mark.parametrize("rows", [0, 1, 40])
def test_target_logps_equal_the_cross_entropy(rows):
    sources, targets = operands(rows), torch.randint(7, (rows,))
    plain = -F.cross_entropy(F.linear(*sources), targets, reduction="none")
    assert_same_values_and_gradients(kernels.target_logps(*sources, targets), plain, sources)


def test_a_pytorch_without_the_private_product_gets_the_plain_one(monkeypatch):
    monkeypatch.setattr(kernels, "_onednn", lambda *operands: torch.ops.mkldnn.renamed_product(*operands))
    monkeypatch.setattr(kernels, "_onednn_works", kernels._onednn_works.__wrapped__)
    inputs, weight, bias = operands(4)
    assert_close(kernels.linear(inputs, weight, bias), F.linear(inputs, weight, bias))
    assert_close(kernels.multiplier(weight, bias)(inputs), F.linear(inputs, weight, bias))


def test_nothing_is_rounded_where_onednn_is_off_or_kept_from_bfloat16(monkeypatch):
    monkeypatch.setattr(kernels, "CPU_HAS_BFLOAT16", True)
    with monkeypatch.context() as patch:
        patch.setattr(torch.backends.mkldnn, "enabled", False)
        assert not kernels.rounding_pays(torch.ones(4, 4))
    monkeypatch.setattr(kernels, "_onednn_works", lambda dtype: dtype == torch.float32)
    assert not kernels.rounding_pays(torch.ones(4, 4))
