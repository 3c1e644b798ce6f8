"""An index together with the methods that are fitted to it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from askwho.index.index import Index
from askwho.retrieval.base import Method
from askwho.retrieval.methods.registry import DEFAULT, SAVED, make_method
from askwho.retrieval.own_method import OwnMethod, is_users_own
from askwho.retrieval.settings import Settings

if TYPE_CHECKING:
    from askwho.sources import Posts


class FittedIndex:
    """Fits each method when it is first used, and again after each refresh of the index.

    `methods` are built-in methods, by name, that are fitted to the index already.
    """

    def __init__(self, index: Index, settings: Settings, methods: dict[str, Method] | None = None) -> None:
        self.index = index
        self.settings = settings
        self._methods = methods or {}
        self._fitted_at = dict.fromkeys(self._methods, index.refreshed)

    def method(
        self, method: str | Method | None = None, posts: Callable[[], "Posts"] | None = None
    ) -> Method:
        """Return a built-in method by name, or the caller's own, fitted as of the index's last refresh.

        A user's own method needs `posts`, which returns the posts table that the index was built from.
        """
        if isinstance(method, Method):
            key = f"own {method.name}"
            held = self._methods.get(key)
            if method is not (held.method if isinstance(held, OwnMethod) else held):
                if is_users_own(method):
                    assert posts is not None
                    method = OwnMethod(method, posts, self.method)
                self._methods[key] = method
                self._fitted_at.pop(key, None)
        elif (key := method or DEFAULT) not in self._methods:
            self._methods[key] = make_method(key, self.settings)
        if self._fitted_at.get(key) != self.index.refreshed:
            self._methods[key].fit(self.index)
            self._fitted_at[key] = self.index.refreshed
        return self._methods[key]

    def prepare(self) -> dict[str, Method]:
        """Fit the methods that are saved with an index, and build all of its views. Returns those methods."""
        # Training comes first, since it holds a second index in memory.
        methods = {name: self.method(name) for name in SAVED}
        self.index.complete()
        return methods

    def refresh(self) -> bool:
        """Refresh the slow statistics and retrain, if the schedule says so. Returns whether it did."""
        if not self.index.is_refresh_due:
            return False
        self.index.advance(self.index.position)
        self.prepare()
        return True
