"""An index together with the methods that are fitted to it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from askwho._util.parallel import in_background, one_blas_thread
from askwho.index.index import Index
from askwho.index.views.topics import Topics
from askwho.retrieval.base import Method
from askwho.retrieval.ltr.pipeline import LearningToRank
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

    def methods(
        self, wanted: Sequence[str | Method], posts: Callable[[], "Posts"] | None = None
    ) -> list[Method]:
        """Do as `method` does for each of these. The router is trained on a thread beside the others."""
        built_in = [each for each in wanted if isinstance(each, str) or not is_users_own(each)]
        routers = [each for each in built_in if each == DEFAULT or isinstance(each, LearningToRank)]
        others = [each for each in built_in if each not in routers]

        def fit(chosen: Sequence[str | Method]) -> list[Method]:
            return [self.method(each, posts) for each in chosen]

        with one_blas_thread():
            if self._can_use_threads:
                with in_background(partial(fit, routers)):
                    fit(others)
            else:
                fit(built_in)
        # A user's own methods come last, as they may ask for the others' scores while they are fitted.
        return fit(wanted)

    def prepare(self) -> None:
        """Fit the methods that are saved with an index, and build all of its views."""
        with self.preparing():
            pass

    @contextmanager
    def preparing(self) -> Iterator[dict[str, Method | Future[Method]]]:
        """Do as `prepare` does, and give those methods. The router may train until the block ends."""
        index = self.index
        is_fitted = all(self._fitted_at.get(name) == index.refreshed for name in SAVED)
        if is_fitted or not self._can_use_threads:
            if not is_fitted:
                self.methods(SAVED)
            index.complete()
            yield {name: self._methods[name] for name in SAVED}
            return
        with one_blas_thread(), in_background(partial(self.method, DEFAULT)) as training:
            # The router's training waits for the topic model, so that comes first.
            index.view(Topics)
            index.complete()
            yield {name: training if name == DEFAULT else self.method(name) for name in SAVED}

    @property
    def _can_use_threads(self) -> bool:
        """Training holds a second index. A large one is freed before anything else is built."""
        return not self.index.history.is_large

    def refresh(self) -> bool:
        """Refresh the slow statistics and retrain, if the schedule says so. Returns whether it did."""
        if not self.index.is_refresh_due:
            return False
        self.index.advance(self.index.position)
        self.prepare()
        return True
