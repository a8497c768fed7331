"""Light models, of about three billion weights or fewer, get tighter budgets and stricter rules."""

import re

from onyx_kernel import Model

_MOST_WEIGHTS = 3.5e9  # Models sold as 3B have a little more.
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])", re.IGNORECASE)


def is_light(model: Model) -> bool:
    weights: float | None = model.parameters
    if weights is None and (size := _SIZE_IN_NAME.search(model.name)):
        weights = float(size[1]) * (1e9 if size[2] in "bB" else 1e6)
    return weights is not None and weights <= _MOST_WEIGHTS
