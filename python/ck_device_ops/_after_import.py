"""Runs a function once the user has imported a module that would take seconds to import here."""

import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any


class _Finder:
    def __init__(self, name: str, then: Callable[[], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, path: Any, target: object = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == self._name else None
        if spec is None or spec.loader is None:
            return None
        run_module = spec.loader.exec_module

        def run_both(module: ModuleType) -> None:
            run_module(module)
            self._then()

        spec.loader.exec_module = run_both
        return spec


def after_import(name: str, then: Callable[[], None]) -> None:
    if sys.modules.get(name):
        then()
    else:
        sys.meta_path.insert(0, _Finder(name, then))
