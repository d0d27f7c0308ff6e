"""Registering with a library when it is imported, so that importing this package does not have to import it."""

import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class _LoaderWithCallback(Loader):
    def __init__(self, loader: Any, callback: Callable[[], object]) -> None:
        self.loader, self.callback = loader, callback

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.callback()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)


class _Watcher(MetaPathFinder):
    def __init__(self, name: str, callback: Callable[[], object]) -> None:
        self.name, self.callback, self.searching = name, callback, False

    def find_spec(self, fullname: str, *_: Any) -> ModuleSpec | None:
        if fullname != self.name or self.searching:
            return None
        self.searching = True  # The search below comes by here again, on its way to the other finders.
        try:
            spec = find_spec(fullname)
        finally:
            self.searching = False
        if spec and spec.loader:
            spec.loader = _LoaderWithCallback(spec.loader, self.callback)
        return spec


def when_imported(name: str, callback: Callable[[], object]) -> None:
    """Call `callback` as soon as the top-level module `name` has been imported, which may be now."""
    if sys.modules.get(name):
        callback()
    else:
        sys.meta_path.insert(0, _Watcher(name, callback))
