"""The base class of everything that a snapshot can hold."""

from typing import Any, ClassVar

import numpy as np


class Serialisable:
    """An object whose public attributes are saved: arrays, JSON values and other such objects."""

    subclasses: ClassVar[dict[str, type["Serialisable"]]] = {}

    def __init_subclass__(cls) -> None:
        Serialisable.subclasses[cls.stored_name()] = cls

    @classmethod
    def stored_name(cls) -> str:
        """The class's name in a snapshot. With its module, it cannot be a user's class's."""
        return f"{cls.__module__}.{cls.__qualname__}"

    def after_load(self) -> None:
        """Set the attributes that are not saved."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrays that reach a cluster's worker are read-only, and numba would compile anew for those."""
        for name, value in state.items():
            setattr(
                self, name, np.require(value, requirements="W") if isinstance(value, np.ndarray) else value
            )
        self.after_load()
