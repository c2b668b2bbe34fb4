"""The errors and warnings that a user can cause."""


class CbrError(ValueError):
    """A mistake in the input. Its message alone is enough to put it right."""


class Diverged(CbrError):
    """Training met NaN or infinity. The net holds its last good weights."""


class CbrWarning(UserWarning):
    """A result that is usable but is not what was asked for."""
