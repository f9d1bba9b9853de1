"""A hook that a copy of the model does not take along."""

import sys
from collections.abc import Callable
from typing import Any


class Hook:
    """`copy.deepcopy` and `torch.save` copy a module's hooks. A copy of this one does nothing."""

    def __init__(self, function: Callable[..., None] | None = None) -> None:
        if function and "torch._dynamo" in sys.modules:
            function = sys.modules["torch"].compiler.disable(function)
        self.function = function

    def __call__(self, *arguments: Any) -> None:
        if self.function:
            self.function(*arguments)

    def __reduce__(self) -> tuple[type["Hook"], tuple[()]]:
        return Hook, ()
