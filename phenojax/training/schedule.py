"""How far a run has come, and the learning rate there."""

import math
from dataclasses import dataclass, field

_WARM_UP = 0.03
_SETTLING_STEPS = 100  # before these, the time of a step says little


@dataclass
class Progress:
    """Everything about a run but its arrays; saved with each checkpoint."""

    step: int = 0
    share: float = 0.0  # of the schedule, 0 to 1
    seconds: float = 0.0  # since the run began, setting up included
    stepping_seconds: float = 0.0  # since its first step ended
    best_score: float = -1.0
    best_step: int = 0
    log: list[dict[str, float]] = field(default_factory=list)

    def steps_left(self, steps: int, minutes: float) -> int:
        """Fewer than asked for only if the machine is too slow to end within `minutes`."""
        left = steps - self.step
        if minutes and self.step >= _SETTLING_STEPS:
            affordable = (60 * minutes - self.seconds) * self.step / self.stepping_seconds
            left = min(left, math.ceil(affordable))
        return max(left, 1)

    def advance(self, steps_left: int) -> None:
        self.step += 1
        self.share = 1.0 if steps_left == 1 else self.share + (1 - self.share) / steps_left


def learning_rate(peak: float, share: float, decay: str) -> float:
    """A short rise, then a `linear` or `cosine` fall to zero."""
    fall = 1 - share if decay == "linear" else math.cos(share * math.pi / 2) ** 2
    return peak * min((share + _WARM_UP / 20) / _WARM_UP, fall)
