"""Reads from a module's syntax what its code does with a parameter, wherever the value is passed or stored."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tw_outline import constant, dotted, writes

PATH, CODE = "path", "code"
# What a well-known function takes, by its name and the argument's place.
TAKEN = (
    (r"(io\.|codecs\.)?open|(pathlib\.)?Path|(os\.)?(listdir|scandir|walk|makedirs|mkdir|rmdir|unlink)", 0, PATH),
    (r"os\.(remove|stat|chmod|access)|((os\.)?path\.)?(exists|isfile|isdir|getsize)", 0, PATH),
    (r"shutil\.\w+|os\.(rename|replace)", None, PATH),
    (r"(json|yaml|toml|csv)\.(load|safe_load|reader|DictReader|writer)", 0, "TextIO"),
    (r"(json|yaml)\.dump", 1, "TextIO"),
    (r"re\.(match|fullmatch|search|findall|finditer|split)", 1, "str"),
    (r"re\.sub", 2, "str"),
    (r"re\.(compile|escape)|json\.loads|ord|(\w+\.)*(cleandoc|dedent|urlparse|startswith|endswith)", 0, "str"),
    (r"ast\.parse", 0, CODE),
    (r"[A-Z_]+\.(match|fullmatch|search|findall|finditer)", 0, "str"),
    (r"(getattr|hasattr|setattr)", 1, "str"),
    (r"range|chr", None, "int"),
    (r"eval|exec", 1, "dict"),
    (r"eval|exec", 2, "dict"),
    (r"issubclass", 0, "type"),
    (r"(np|numpy)\.\w+", 0, "ndarray"),
)
WALKS = ("sorted", "list", "tuple", "reversed", "iter")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MOST_HOPS = 6


class Usage:
    def __init__(self) -> None:
        self.attributes: dict[str, Usage] = {}
        self.keys: dict[str, Usage] = {}
        self.item: Usage | None = None
        # What it is unpacked into, each with its name.
        self.parts: list[tuple[str, Usage]] = []
        # What is done with the result of calling it, and with how many arguments it is called.
        self.result: Usage | None = None
        self.arity = 0
        self.is_awaited = self.is_read = False
        # For each use, whether it asks only for its truth.
        self.as_flag: list[bool] = []
        # The annotations of the parameters that it is passed to, and the types that it is tested for.
        self.annotations: list[ast.expr] = []
        self.tested: list[ast.expr] = []
        self.hints: list[str] = []


class Usages:
    def __init__(self, tree: ast.Module) -> None:
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self.functions = [it for it in self.parents if isinstance(it, FUNCTIONS)]
        self.seen: set[tuple[int, ast.AST]] = set()
        imports = (it for it in self.parents if isinstance(it, ast.ImportFrom))
        self.full_names = {it.asname or it.name: f"{node.module}.{it.name}" for node in imports for it in node.names}

    def of(self, line: int, parameter: str) -> Usage:
        """For the function whose code starts at `line`."""
        usage = Usage()
        self.seen.clear()
        for function in self.functions:
            if min(it.lineno for it in (function, *function.decorator_list)) == line:
                self.follow_name(parameter, function, usage, 0)
        return usage

    def open_fields(self, class_name: str) -> Iterator[tuple[str, ast.Assign | ast.AnnAssign, Usage]]:
        """The public fields that a class reads and that only its users can fill, each with its first assignment."""
        methods = [it for it in self.functions if getattr(self.parents[it], "name", None) == class_name]
        changed = {name for it in methods if it.name != "__init__" for name in writes(it.body)}
        for maker in (it for it in methods if it.name == "__init__"):
            given = {it.arg for it in ast.walk(maker.args) if isinstance(it, ast.arg)}
            for node in (it for it in maker.body if isinstance(it, (ast.Assign, ast.AnnAssign))):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                name, usage = dotted(target) or "", Usage()
                is_fixed = node.value and not given & {getattr(it, "id", "") for it in ast.walk(node.value)}
                if is_fixed and re.fullmatch(r"self\.[a-z]\w*", name) and name not in changed:
                    self.seen.clear()
                    self.follow_target(target, usage, 0)
                    yield from [(name.partition(".")[2], node, usage)] * usage.is_read

    def around(self, node: ast.AST, kinds: type | tuple[type, ...]) -> ast.AST:
        while node in self.parents and not isinstance(node, kinds):
            node = self.parents[node]
        return node

    def follow_name(self, name: str, scope: ast.AST, usage: Usage, hops: int) -> None:
        # A decorator, such as `@size.setter`, may have a parameter's name.
        inside = scope.body if isinstance(scope, FUNCTIONS) else [scope]
        for node in (it for part in inside if hops < MOST_HOPS for it in ast.walk(part)):
            is_read = isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load)
            if is_read and dotted(node) == name and (id(usage), node) not in self.seen:
                self.seen.add((id(usage), node))
                self.follow(node, usage, hops + 1)

    def follow_target(self, target: ast.AST, usage: Usage, hops: int) -> None:
        name = dotted(target) or ""
        if isinstance(target, ast.Tuple) and not any(isinstance(it, ast.Starred) for it in target.elts):
            usage.parts = usage.parts or [(dotted(it) or "", Usage()) for it in target.elts]
            for element, (_, part) in zip(target.elts, usage.parts):
                self.follow_target(element, part, hops)
        elif name.startswith("self."):
            owner = self.around(target, ast.ClassDef)
            heirs = (it for it in self.parents if getattr(owner, "name", "") in map(dotted, getattr(it, "bases", ())))
            for scope in (owner, *heirs):
                self.follow_name(name, scope, usage, hops)
        elif name:
            self.follow_name(name, self.around(target, FUNCTIONS), usage, hops)

    def follow(self, node: ast.AST, usage: Usage, hops: int) -> None:
        parent = self.parents[node]
        usage.is_read |= not isinstance(parent, (ast.Expr, ast.Await))
        if not isinstance(parent, (ast.Assign, ast.BoolOp, ast.Expr)) or self.is_condition(node):
            usage.as_flag.append(self.is_condition(node))
        if isinstance(parent, ast.Attribute) and isinstance(parent.ctx, ast.Load):
            self.follow(parent, usage.attributes.setdefault(parent.attr, Usage()), hops)
        elif isinstance(parent, ast.Call) and parent.func is node:
            usage.result, usage.arity = usage.result or Usage(), len(parent.args)
            self.follow(parent, usage.result, hops)
        elif isinstance(parent, (ast.Call, ast.keyword)):
            self.follow_argument(node, usage, hops)
        elif isinstance(parent, (ast.Assign, ast.AnnAssign)):
            for target in parent.targets if isinstance(parent, ast.Assign) else [parent.target]:
                self.follow_target(target, usage, hops)
        elif isinstance(parent, (ast.For, ast.comprehension)) and parent.iter is node:
            usage.item = usage.item or Usage()
            self.follow_target(parent.target, usage.item, hops)
        elif isinstance(parent, ast.Subscript) and parent.value is node:
            key = constant(parent.slice)
            if isinstance(key, str):
                self.follow(parent, usage.keys.setdefault(key, Usage()), hops)
        elif isinstance(parent, (ast.Compare, ast.BinOp, ast.AugAssign)):
            usage.hints += list(partners(parent))
        elif isinstance(parent, (ast.BoolOp, ast.Await)) or (isinstance(parent, ast.IfExp) and parent.test is not node):
            usage.is_awaited |= isinstance(parent, ast.Await)
            self.follow(parent, usage, hops)

    def is_condition(self, node: ast.AST) -> bool:
        parent = self.parents[node]
        is_negated = isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not)
        return (
            is_negated
            or getattr(parent, "test", None) is node
            or (type(parent) is ast.BoolOp and self.is_condition(parent))
        )

    def follow_argument(self, node: ast.AST, usage: Usage, hops: int) -> None:
        call = self.around(self.parents[node], ast.Call)
        if not isinstance(call, ast.Call):
            return
        callee = dotted(call.func) or ""
        place = next((at for at, it in enumerate(call.args) if it is node), None)
        names = (callee, self.full_names.get(callee, ""))
        taken_here = ((name, it) for name, at, it in TAKEN if at in (None, place))
        usage.hints += [it for name, it in taken_here if any(re.fullmatch(name, each) for each in names)]
        if callee == "isinstance" and place == 0:
            usage.tested += call.args[1:]
        elif callee in WALKS or (callee == "os.path.join" and place == 0):
            self.follow(call, usage, hops)
        for function in self.functions:
            owner = getattr(self.parents[function], "name", None)
            own_name = (owner if function.name == "__init__" else f"self.{function.name}") if owner else function.name
            if own_name == callee:
                taken = [it for it in function.args.args if it.arg not in ("self", "cls")]
                keyword = getattr(self.parents[node], "arg", None)
                for at, it in enumerate(taken + function.args.kwonlyargs):
                    if at == place or it.arg == keyword:
                        usage.annotations += filter(None, [it.annotation])
                        self.follow_name(it.arg, function, usage, hops)


def partners(operation: ast.Compare | ast.BinOp | ast.AugAssign) -> Iterator[str]:
    """The types of the constants that an operation combines a value with."""
    operator = operation.ops[0] if isinstance(operation, ast.Compare) else operation.op
    if not isinstance(operator, (ast.In, ast.NotIn, ast.Mod, ast.Mult, ast.Div)):
        kinds = (type(it.value) for it in ast.iter_child_nodes(operation) if isinstance(it, ast.Constant))
        yield from (it.__name__ for it in kinds if it in (str, bytes, int, float))
