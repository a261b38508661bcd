"""A kill at a chosen step of a run, without a process to start."""

import os
from contextlib import contextmanager

import pytest


class Killed(BaseException):
    pass


@contextmanager
def killed_after(steps):
    """After that many renames and deletions, none works any more: no cleaning up runs either."""
    left = [steps]

    def dying(call):
        def step(*arguments, **keywords):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return call(*arguments, **keywords)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, dying(getattr(os, name)))
        yield
