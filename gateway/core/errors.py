"""Errors that reach a person as one sentence, naming the cause and the fix, and never as a traceback."""


class PondcastError(Exception):
    """The job could not be done, although the input was fine."""

    exit_status = 1


class InputError(PondcastError):
    """A file, option or setting that the user has to change."""

    exit_status = 2
