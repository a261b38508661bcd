"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, option or setting cannot be used. The message names it and says why."""


class ModelError(InputError):
    """The model cannot be used, which ends a run rather than failing one scan."""
