"""The one choice of a device, and what it can compute in."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

CPU_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def best_device() -> str:
    """A GPU if there is one, but not Apple's, on which these models have never been run."""
    found = torch.accelerator.current_accelerator(check_available=True)
    return "cpu" if found is None or found.type == "mps" else found.type


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """The same draws each time, which leave later ones as they were. No other GPU is touched."""
    gpus = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(gpus, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.get_device_module(gpu).set_rng_state(torch.Generator(gpu).manual_seed(seed).get_state(), gpu)
        yield


def has_bfloat16() -> bool:
    """Where the hardware has no instructions for it, bfloat16 is slower than float32."""
    if (device := best_device()) != "cpu":
        return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return CPU_HAS_BFLOAT16
