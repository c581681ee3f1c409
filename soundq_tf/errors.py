"""The one exception that means "fix your input"."""


class InputError(ValueError):
    """A file, option or array that cannot be used.

    The message names the file, the value and the remedy. Commands print it without a traceback and exit
    with status 2.
    """
