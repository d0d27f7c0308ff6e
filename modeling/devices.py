"""The one choice of a device, and what it can compute in."""

import torch


def best_device() -> str:
    """A GPU if there is one, but not Apple's, on which these models have never been run."""
    found = torch.accelerator.current_accelerator(check_available=True)
    return "cpu" if found is None or found.type == "mps" else found.type


def has_bfloat16() -> bool:
    """Where the hardware has no instructions for it, bfloat16 is slower than float32."""
    if (device := best_device()) != "cpu":
        return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
