"""Saying where in a source something is."""

from types import TracebackType

from hf_ssn.modeling.errors import InputError


class at:
    """A context that puts a place before the message of an `InputError`."""

    def __init__(self, place: str) -> None:
        self.place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, InputError):
            raise InputError(f"{self.place}: {error}") from None
