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
        """Return the class's name in a snapshot. It includes the module, so that names cannot clash."""
        return f"{cls.__module__}.{cls.__qualname__}"

    def after_load(self) -> None:
        """Set the attributes that are not saved. This is called after loading and unpickling."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle with writable arrays, because numba would compile again for read-only ones."""
        for name, value in state.items():
            setattr(
                self, name, np.require(value, requirements="W") if isinstance(value, np.ndarray) else value
            )
        self.after_load()
