"""Spares pytest the work that is the same in every run, or that no run of ours needs."""

from __future__ import annotations

import ast
import contextlib
import gc
import os
import sys
import tempfile
from typing import Any, Callable, Iterator

import pytest
import tw_loop_cache

# What a warm parent has put in place for pytest's start. It is undone before project code loads.
SHORTCUTS = contextlib.ExitStack()


def skip_collections() -> None:
    """As it ends, pytest collects garbage several times over, which changes no test's result."""
    if hasattr(gc, "freeze"):
        gc.freeze()


class WarmingUp:
    def pytest_sessionfinish(self) -> None:
        skip_collections()


def warm_up() -> None:
    """Loads the plugins, by collecting a folder that holds nothing."""
    settings = os.environ.pop("DJANGO_SETTINGS_MODULE", None)
    with tempfile.TemporaryDirectory() as empty, contextlib.ExitStack() as undo:
        undo.callback(rewrite_asserts_quickly(None))
        # TOML has a parser to load, too.
        config = os.path.join(empty, "pyproject.toml")
        with open(config, "w", encoding="utf-8") as file:
            file.write("[tool.pytest.ini_options]\n")
        pytest.main(["--collect-only", "-qq", "-c", config, "--rootdir", empty, empty], plugins=[WarmingUp()])
    if settings is not None:
        os.environ["DJANGO_SETTINGS_MODULE"] = settings
    make_config_ahead()
    find_plugins_ahead()


def replace_at_start(module: Any, name: str, replacement: Any) -> None:
    SHORTCUTS.callback(setattr, module, name, getattr(module, name))
    setattr(module, name, replacement)


def make_config_ahead() -> None:
    """Registering pytest's own plugins takes a quarter of a short run, and is the same each time."""
    import _pytest.config

    config: Any = _pytest.config.get_config([], None)
    if not hasattr(config, "invocation_params"):
        return

    def ready_config(args: Any, plugins: Any, **_: Any) -> Any:
        usual = config.invocation_params
        config.invocation_params = type(usual)(args=args, plugins=plugins, dir=usual.dir)
        return config

    replace_at_start(_pytest.config, "get_config", ready_config)


def find_plugins_ahead() -> None:
    """pytest reads the metadata of every installed package, twice, to find the few with a plugin."""
    metadata: Any = sys.modules.get("importlib.metadata")
    if metadata is None:
        return
    usual = metadata.distributions

    def plugins_in(folder: str) -> list[Any]:
        return [it for it in usual(path=[folder]) if any(point.group == "pytest11" for point in it.entry_points)]

    known = {folder: plugins_in(folder) for folder in sys.path if folder.endswith("-packages")}

    def with_plugins(**query: Any) -> Any:
        if query:
            return usual(**query)
        return [it for folder in sys.path for it in (known[folder] if folder in known else plugins_in(folder))]

    replace_at_start(metadata, "distributions", with_plugins)


def tests_in(scope: ast.Module | ast.ClassDef) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from tests_in(node)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name.startswith("test"):
            yield node


def rewrite_asserts_quickly(explained: set[str] | None) -> Callable[[], None]:
    """Rewriting is slow, and adds only the values to a failure's message. So it is kept by content,
    and done for the `explained` tests alone, if they are given. Returns what undoes it."""
    from _pytest.assertion import rewrite as module

    rewrite: Any = module
    if not hasattr(rewrite, "_rewrite_test"):
        return lambda: None
    rewrite_file, rewrite_tree = rewrite._rewrite_test, rewrite.rewrite_asserts

    def partly(tree: ast.Module, *rest: Any, **named: Any) -> None:
        spared = {test: test.body for test in tests_in(tree) if explained is not None and test.name not in explained}
        for test in spared:
            test.body = []
        rewrite_tree(tree, *rest, **named)
        for test, body in spared.items():
            test.body = body

    def cached(path: Any, config: Any) -> tuple[os.stat_result, Any]:
        hooked = config.getini("enable_assertion_pass_hook")
        subject = f"pytest {pytest.__version__} {hooked} {path}"
        with open(path, "rb") as file:
            content = file.read() + repr(explained and sorted(explained)).encode()
        code = tw_loop_cache.remember(subject, content, lambda: rewrite_file(path, config)[1])
        return os.stat(path), code

    rewrite._rewrite_test, rewrite.rewrite_asserts = cached, partly
    return lambda: vars(rewrite).update(_rewrite_test=rewrite_file, rewrite_asserts=rewrite_tree)
