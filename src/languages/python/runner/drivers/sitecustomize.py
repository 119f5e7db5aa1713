"""Makes every Python that a suite starts load the worktree's code, never a stale copy.

An editable install points at the user's checkout, by a path, a finder or a tree of
links. Whichever it is, the module that it finds is swapped for the worktree's.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys

import tw_loop_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType
    from typing import Any, Sequence

CHECKOUT = os.environ.get("TW_LOOP_CHECKOUT", "")
TREE = os.environ.get("TW_LOOP_TREE", "")
STANDARD_LIBRARY = os.path.dirname(os.path.dirname(importlib.__file__))


def is_dependency(path: str) -> bool:
    installed = "site-packages" in path or "dist-packages" in path
    return installed or path.startswith(STANDARD_LIBRARY)


def in_tree(path: str) -> str:
    """The worktree's counterpart of a path in the checkout; any other path as it is."""
    if not os.path.isabs(path) or is_dependency(path) or path.startswith(TREE):
        return path
    real = os.path.realpath(path)
    inside = (real + os.sep).startswith(CHECKOUT + os.sep)
    ours = real.startswith(os.path.dirname(__file__))
    return TREE + real[len(CHECKOUT) :] if inside and not ours else path


def note_if_in_checkout(path: str) -> None:
    """Code that is run by its path passes no finder, so all that can be done is to tell."""
    listing = os.environ.get("TW_LOOP_FROM_CHECKOUT")
    if not listing or not path.endswith(".py"):
        return
    path = os.path.abspath(path)
    moved = in_tree(path)
    if moved != path:
        with open(listing, "a", encoding="utf-8", errors="replace") as file:
            file.write(moved[len(TREE) + 1 :] + "\n")


class Redirect:
    """Asks the other finders, and moves their answer into the worktree."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            find = getattr(finder, "find_spec", None)
            spec = find(name, path, target) if find else None
            if spec is not None:
                return redirected(spec)
        return None


def redirected(spec: ModuleSpec) -> ModuleSpec | None:
    origin = spec.origin or ""
    moved = in_tree(origin) if origin.endswith(".py") else origin
    if moved == origin:
        return spec
    if not os.path.exists(moved):
        message = f"No module named {spec.name!r} in the commit under test"
        raise ModuleNotFoundError(message, name=spec.name)
    return importlib.util.spec_from_file_location(spec.name, moved)


def compile_by_content() -> None:
    """Python matches bytecode to its source by the second, and mutants come faster."""
    loader: Any = importlib.machinery.SourceFileLoader
    get_code, source_to_code = loader.get_code, loader.source_to_code

    def fresh_code(self: Any, name: str) -> Any:
        path = self.get_filename(name)
        if path.startswith(TREE) and not is_dependency(path):
            return self.source_to_code(self.get_data(path), path)
        note_if_in_checkout(path)
        return get_code(self, name)

    def cached_code(self: Any, data: Any, path: Any, *rest: Any, **named: Any) -> Any:
        def build() -> CodeType:
            code: CodeType = source_to_code(self, data, path, *rest, **named)
            return code

        if type(self) is not loader or not isinstance(data, bytes) or named:
            return build()
        return tw_loop_cache.remember(f"code {path}", data, build)

    loader.get_code, loader.source_to_code = fresh_code, cached_code


def run_hidden_sitecustomize() -> None:
    others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def install() -> None:
    for position, moved in enumerate(map(in_tree, sys.path)):
        if os.path.exists(moved):
            sys.path[position] = moved
    # Ahead of any installed copy of the project, and behind the standard library.
    sites = (n for n, entry in enumerate(sys.path) if entry.endswith("-packages"))
    first_site = next(sites, len(sys.path))
    roots = os.environ.get("TW_LOOP_IMPORT_ROOTS", "").split(os.pathsep)
    sys.path[first_site:first_site] = filter(None, roots)
    sys.meta_path.insert(0, Redirect())
    compile_by_content()
    note_if_in_checkout(sys.argv[0])


if CHECKOUT and TREE:
    install()
if "TW_LOOP_DAYS_LATER" in os.environ:
    importlib.import_module("tw_loop_later").install(int(os.environ["TW_LOOP_DAYS_LATER"]))
run_hidden_sitecustomize()
