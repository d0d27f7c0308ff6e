class InputError(ValueError):
    """Something that the user supplied is wrong. The message names the place and the cause."""
