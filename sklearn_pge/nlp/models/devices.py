"""PyTorch and its devices, imported only on use."""

from typing import Any


def import_torch(needed_by: str) -> Any:
    try:
        import torch
    except ImportError as error:
        raise ImportError(
            f"{needed_by} needs PyTorch: pip install '.[neural]' in the clone"
        ) from error
    return torch


def usable_device(name: str) -> str:
    """Return the device, or the CPU if this machine lacks it: what was fitted works anywhere."""
    torch = import_torch(f"device={name!r}")
    try:
        device = torch.device(name)
    except RuntimeError:
        raise ValueError(f'device must be such as "cpu" or "cuda:0", got {name!r}.') from None
    if device.type == "cpu":
        return "cpu"
    present = torch.accelerator.current_accelerator(check_available=True)
    is_here = present is not None and present.type == device.type
    return name if is_here and (device.index or 0) < torch.accelerator.device_count() else "cpu"


def check_device(name: str) -> None:
    if usable_device(name) == "cpu" != str(name).partition(":")[0]:
        raise ValueError(f'PyTorch finds no device {name!r} on this machine. Use device="cpu".')
