"""The error for bad input, and parts of its messages."""

from importlib.util import find_spec


class InputError(ValueError):
    """Something that the user supplied is wrong. The message names the place and the cause."""


def first_line(error: BaseException) -> str:
    """Of a library's error, for a message of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise InputError(f'This needs {module}. In the clone of hf-ssn, run: pip install ".[{extra}]"')


def check_shares(settings: object, *names: str) -> None:
    for name in names:
        if not 0 <= (value := getattr(settings, name)) <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {value}.")


def check_class(user: object, model: object, kind: type) -> None:
    if not isinstance(model, kind):
        raise InputError(f"{type(user).__name__} needs a {kind.__name__}, not {type(model).__name__}.")
