class InputError(ValueError):
    """Something that the user supplied is wrong. The message names the place and the cause."""


def first_line(error: Exception) -> str:
    """Of a library's error, for a message of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
