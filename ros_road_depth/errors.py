"""The error that users can act on."""


class InputError(ValueError):
    """A message, file or setting cannot be used. The text names the cause."""
