"""Works out which of a project's names and lines depend on something other than the commit.

A statement that asks the machine, or uses a name that does, passes that on to all that it changes.
"""

from __future__ import annotations

import ast
import inspect
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, ModuleType

import tw_outline as outline

VERSION, PLACE = "the interpreter's version", "where the project lies"
MACHINE, ENVIRONMENT = "the machine", "the environment"
INSTALLED, UNCOMMITTED = "which packages are installed", "a file that is not committed"
# What is read with no call that a guard could see.
SOURCES = {
    VERSION: r"sys\.(version|version_info|hexversion|implementation)|platform\.python_\w+",
    MACHINE: r"sys\.(platform|byteorder)|os\.(name|linesep|getlogin)|(platform|pwd)\.\w+|socket\.(gethostname|getfqdn)",
    ENVIRONMENT: r"os\.(environb?|getenv)|sys\.argv|time\.(timezone|altzone|tzname)|locale\.get\w+",
    PLACE: r".*\.__(file|path)__|sys\.(executable|path|\w*prefix)",
    INSTALLED: r"importlib\.util\.find_spec|importlib[._]metadata\.\w+|pkg_resources\.(get_distribution|require)",
}
SOURCE = re.compile("(?:" + "|".join(f"(?P<n{at}>{it})" for at, it in enumerate(SOURCES.values())) + r")(\.|$)")
# Not a source: it shows that a path led to a committed file, wherever the project lies.
COMMITTED = "a committed file"
OF_PYTHON_2 = (
    *("__builtin__", "BaseHTTPServer", "ConfigParser", "Cookie", "cookielib", "copy_reg", "cPickle", "cStringIO"),
    *("htmlentitydefs", "HTMLParser", "httplib", "Queue", "SocketServer", "StringIO", "urllib2", "urlparse"),
)
MOST_ALIASES = 8
LIVE = re.compile(r"os\.(environ|getenv)\b")


class Trace:
    """What a line of a module's top level did as it ran."""

    def __init__(self) -> None:
        self.sources: list[str] = []
        self.called: set[CodeType] = set()


class File:
    def __init__(self, module: ModuleType, tree: ast.Module) -> None:
        self.module = module
        self.reads: dict[int, list[str]] = {}
        for line, name in outline.reads(tree):
            self.reads.setdefault(line, []).append(name)
        self.nodes = list(outline.statements(tree))
        # Each function, by the line that its code starts at.
        self.functions = {
            min(it.lineno for it in (node, *node.decorator_list)): node
            for node in self.nodes
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        }
        # Lines that depend on a source though they name none.
        self.marked: dict[int, str] = {}

    def full(self, name: str) -> str:
        return name if name.startswith(".") else f"{self.module.__name__}.{name}"

    def settings(self, name: str) -> list[str]:
        """What a flag can be, or what stands for an optional package where that is missing."""
        if type(vars(self.module).get(name)) is bool:
            return ["False", "True"]
        handlers = (it for node in self.nodes if isinstance(node, ast.Try) for it in node.handlers)
        fallbacks = (it for handler in handlers for it in handler.body if isinstance(it, ast.Assign))
        nones = [it for it in fallbacks if isinstance(it.value, ast.Constant) and it.value.value is None]
        return ["None"] * (name in set(outline.writes(list(nones))))


def lines_of(node: ast.AST) -> range:
    return range(getattr(node, "lineno", 0), getattr(node, "end_lineno", -1) + 1)


def strongest(sources: Iterable[str | None]) -> str | None:
    found = [it for it in sources if it]
    others = [it for it in found if it not in (PLACE, COMMITTED)]
    others.sort(key=lambda it: it == VERSION)
    return others[0] if others else PLACE if PLACE in found and COMMITTED not in found else None


class Facts:
    def __init__(self, root: str, set_up: list[str]) -> None:
        self.root = os.path.join(root, "")
        self.set_up = tuple(os.path.join(root, it, "") for it in set_up)
        self.files: dict[str, File] = {}
        self.traces: dict[tuple[str, int], Trace] = {}
        # By full name, or as `.name` for the attribute of a class.
        self.known: dict[str, str] = {}
        self.aliases: dict[str, str] = {}
        # For each file, what a probe that reaches a line is stopped for.
        self.guards: dict[str, dict[int, str]] = {}

    def is_committed(self, path: str) -> bool:
        path = os.path.join(os.path.abspath(path), "")
        return path.startswith(self.root) and not path.startswith(self.set_up) and os.path.exists(path[:-1])

    def source_of(self, name: str) -> str | None:
        for _ in range(MOST_ALIASES):
            ends = [at for at, it in enumerate(name + ".") if it == "." and at]
            found = next((self.known[name[:end]] for end in ends if name[:end] in self.known), None)
            direct = SOURCE.match(name)
            if found or direct:
                return found or next(it for at, it in enumerate(SOURCES) if direct and direct[f"n{at}"])
            end = next((end for end in ends[::-1] if name[:end] in self.aliases), None)
            if end is None:
                break
            name = self.aliases[name[:end]] + name[end:]
        return None

    def study(self, module: ModuleType, path: str, source: bytes) -> None:
        """Takes in a module that has just run."""
        tree = ast.parse(source)
        file = self.files[path] = File(module, tree)
        for node in file.nodes:
            if isinstance(node, outline.IMPORTS):
                self.note_aliases(file, node)
            elif isinstance(node, ast.Try) and self.optional(file, node) == INSTALLED:
                file.marked.update((line, INSTALLED) for it in outline.optional_imports(node) for line in lines_of(it))
        if not self.is_committed(path):
            # Generated classes follow from the commit; a version or a local setting does not.
            values = (name for name, it in vars(module).items() if not callable(it) and type(it) is not ModuleType)
            self.known.update((file.full(name), UNCOMMITTED) for name in values)
        self.follow(path, tree.body, None)

    def note_aliases(self, file: File, node: ast.Import | ast.ImportFrom) -> None:
        for name, full in outline.imports(node, file.module.__package__ or ""):
            names = getattr(sys.modules.get(full[:-2]), "__dict__", ()) if name == "*" else ()
            self.aliases.update((file.full(it), full[:-1] + it) for it in names if not it.startswith("_"))
            self.aliases[file.full(name)] = full
            if full == "django.conf.settings":
                self.aliases[full] = os.environ.get("DJANGO_SETTINGS_MODULE", "")

    def optional(self, file: File, node: ast.Try) -> str | None:
        """What decides whether its imports succeed."""

        def decider(name: str) -> str | None:
            if name.partition(".")[0] in (*getattr(sys, "stdlib_module_names", ()), *OF_PYTHON_2):
                return VERSION
            module = sys.modules.get(name) or sys.modules.get(name.rpartition(".")[0])
            is_own = self.is_committed(getattr(module, "__file__", None) or "/")
            return None if is_own and (name in sys.modules or hasattr(module, name.rpartition(".")[2])) else INSTALLED

        package = file.module.__package__ or ""
        return strongest(
            strongest(decider(full) for _, full in outline.imports(it, package))
            if isinstance(it, outline.IMPORTS)
            else INSTALLED
            for it in outline.optional_imports(node)
        )

    def follow(self, path: str, body: list[ast.stmt], around: str | None, owner: str = "") -> str | None:
        """Goes through statements that run only as `around` decides. Returns what any of them depends on."""
        file, found = self.files[path], []
        for node in body:
            source = around
            if isinstance(node, ast.If):
                if outline.dotted(getattr(node.test, "left", node)) != "__name__":
                    source = strongest([around, *self.sources(path, node.test)])
                    source = self.follow(path, node.body + node.orelse, source, owner)
            elif isinstance(node, ast.Try):
                # Under a check of the version, an import is of a backport or of an old name.
                source = around if around == VERSION else strongest([around, self.optional(file, node)])
                source = strongest([source, self.follow(path, node.body, source, owner)])
                handlers = [it for handler in node.handlers for it in handler.body]
                self.follow(path, handlers + node.orelse + node.finalbody, source, owner)
            elif isinstance(node, ast.ClassDef):
                bases = [self.source_of(file.full(outline.dotted(it) or "")) for it in node.bases]
                self.mark(file, node.name, strongest([around, *bases]), owner)
                self.follow(path, node.body, None, node.name)
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                self.mark(file, node.name, around, owner)
                defaults = (it for it in node.args.defaults + node.args.kw_defaults if it)
                fixed = (it for it in defaults if not self.is_live(file, outline.dotted(it) or ""))
                given = strongest(it for default in fixed for it in self.sources(path, default))
                file.marked.update(dict.fromkeys(lines_of(node), given) if given else {})
            else:
                source = strongest([around, *self.sources(path, node)])
                self.spread(path, node, source, owner)
            found.append(source)
        return strongest(found)

    def sources(self, path: str, node: ast.AST) -> Iterator[str | None]:
        file = self.files[path]
        yield from (self.source_of(file.full(name)) for _, name in outline.reads(node))
        if any(isinstance(it, (ast.Call, ast.Subscript)) for it in ast.walk(node)):
            for trace in self.traces_of(path, node):
                yield from trace.sources
            for other, function in self.called_by(path, node):
                yield from (source for _, _, source in self.uses(other, lines_of(function)))

    def traces_of(self, path: str, node: ast.AST) -> list[Trace]:
        return [self.traces[path, line] for line in lines_of(node) if (path, line) in self.traces]

    def called_by(self, path: str, node: ast.AST) -> Iterator[tuple[File, ast.AST]]:
        for code in {it for trace in self.traces_of(path, node) for it in trace.called}:
            file = self.files.get(code.co_filename)
            if file and code.co_firstlineno in file.functions:
                yield file, file.functions[code.co_firstlineno]

    def spread(self, path: str, node: ast.stmt, source: str | None, owner: str) -> None:
        if source is None or (source == VERSION and isinstance(node, outline.IMPORTS)):
            return
        for name in outline.writes([node]):
            self.mark(self.files[path], name, source, owner)
        if owner and isinstance(node, ast.AnnAssign):
            # A field, which a generated constructor copies with no line of its own.
            self.mark(self.files[path], owner, source)
        for file, function in self.called_by(path, node):
            own = outline.locals_of(function)
            for name in outline.writes(outline.parts(function)):
                if name.partition(".")[0] not in own:
                    self.mark(file, name, source)

    def mark(self, file: File, name: str, source: str | None, owner: str = "") -> None:
        first, _, rest = name.partition(".")
        value = outline.own_values(file.module).get(first) if source else None
        is_code = callable(value) or inspect.ismodule(value)
        # What stands in for newer code is meant to behave as that does, and a log decides no result.
        if source is None or (source == VERSION and is_code) or isinstance(value, logging.Logger):
            return
        if owner or (rest and inspect.isclass(value)):
            self.known["." + name.rpartition(".")[2]] = source
        else:
            self.known[file.full(name if inspect.ismodule(value) else first)] = source

    def uses(self, file: File, lines: Iterable[int]) -> Iterator[tuple[int, str, str]]:
        """The lines that depend on a source, each with the name that it comes through."""
        for line in lines:
            if line in file.marked:
                yield line, "", file.marked[line]
            for name in file.reads.get(line, ()):
                source = self.source_of(file.full(name))
                if source:
                    yield line, name, source

    def settle(self) -> None:
        """Brings the guards up to date, in place, since a running probe may hold them."""
        for path, file in self.files.items():
            uses = (it for it in self.uses(file, {*file.reads, *file.marked}) if not self.is_live(file, it[1]))
            self.guards.setdefault(path, {}).update((line, effect(name, source)) for line, name, source in uses)

    def switches(self, path: str) -> dict[int, dict[str, list[str]]]:
        """The lines that depend on the machine only through variables that a test can set, and the values for each."""
        found: dict[int, dict[str, list[str]]] = {}
        file = self.files.get(path)
        if file is None:
            return {}
        for line, name, _ in self.uses(file, {*file.reads, *file.marked}):
            found.setdefault(line, {})[file.full(name)] = file.settings(name)
        return {line: names for line, names in found.items() if all(names.values())}

    def is_live(self, file: File, name: str) -> bool:
        """It reads a variable as it runs, which a test can set."""
        first, dot, rest = name.partition(".")
        return bool(LIVE.match(self.aliases.get(file.full(first), "") + dot + rest))

    def names_in(self, module: ModuleType) -> dict[str, str]:
        """The names and attributes that a probe of `module` is stopped for."""
        found = {name[1:]: source for name, source in self.known.items() if name.startswith(".")}
        public = (name for name in vars(module) if not name.startswith("_"))
        sources = {name: self.source_of(f"{module.__name__}.{name}") for name in public}
        found.update((name, source) for name, source in sources.items() if source)
        return {name: effect(name, source) for name, source in found.items()}


def effect(name: str, source: str) -> str:
    return f"depends on {source}" + f" through `{name.lstrip('.')}`" * bool(name)
