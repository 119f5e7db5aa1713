"""Tells an error that the code means from a crash, and a crash from what a test's made-up state may cause."""

from __future__ import annotations

import ast
import re
import traceback
from types import FrameType

from tw_project import Project, text_of, tree_of
from tw_terms import Error

WRONG_CALL = re.compile(r"unexpected keyword argument|missing \d+ required|takes .* positional arguments? but")
# What these hold depends on the input, the settings or who is signed in.
SHAPED_ELSEWHERE = re.compile(
    "^(NoneType|str|int|float|bool|list|dict|bytes)$|Request|Settings|Config|Flask|FastAPI|State|Globals|User|Mock"
)


def describe(error: BaseException, project: Project, entered: set[str]) -> Error:
    """`entered` holds the project's files that ran."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [it for it in frames if it[0].f_code.co_filename in project.own]
    kind, message = type(error), str(error)
    place = (own[-1][0].f_code.co_filename, own[-1][1]) if own else None
    statement = statement_at(*place) if place else None
    source = (ast.get_source_segment(text_of(place[0]), statement) or "") if place and statement else ""
    is_own = bool(own) and own[-1] == frames[-1]
    is_meant = is_own and (isinstance(statement, ast.Raise) or kind is SystemExit)
    is_slip = is_own and not is_meant
    header = bad_header(message, entered)
    return Error(
        kind.__qualname__,
        kind.__module__,
        f"{kind.__name__}: {message}".splitlines()[0][:200],
        header or place,
        is_meant,
        wording(message, source),
        is_always_a_bug=(is_slip and isinstance(error, NameError)) or header is not None,
        is_a_bug=is_slip and is_misuse(error, own[-1][0], source),
    )


def bad_header(message: str, files: set[str]) -> tuple[str, int] | None:
    """Where the code writes the name of a header that HTTP forbids. That shows only once the handler has returned."""
    name = re.search(r"(?i)header (?:field )?name.*?'(.+)'", message)
    nodes = ((file, it) for file in sorted(files) for it in ast.walk(tree_of(file)) if isinstance(it, ast.Constant))
    return next(((file, it.lineno) for file, it in nodes if it.value == name[1]), None) if name else None


def statement_at(file: str, line: int) -> ast.stmt | None:
    statements = [it for it in ast.walk(tree_of(file)) if isinstance(it, ast.stmt)]
    around = [it for it in statements if it.lineno <= line <= (it.end_lineno or 0)]
    return max(around, key=lambda it: (it.lineno, it.col_offset), default=None)


def wording(message: str, source: str) -> str:
    """The plain words of the message that stand in the source, which every run gives."""
    runs = re.findall(r"[A-Za-z][A-Za-z ,'-]*[A-Za-z]", message)
    starts = [" ".join(it.split(" ")[:end]) for it in runs for end in range(2, it.count(" ") + 2)]
    return max((it for it in starts if it in source), key=len, default="")


def is_misuse(error: BaseException, frame: FrameType, source: str) -> bool:
    """A call that fits no signature, or an attribute that the object's class lacks."""
    if type(error) is TypeError:
        return WRONG_CALL.search(str(error)) is not None and "*" not in source
    lacking = re.match(r"'(\w+)' object has no attribute '(\w+)'", str(error))
    if type(error) is not AttributeError or not lacking:
        return False
    if lacking[1] != "NoneType":
        return not SHAPED_ELSEWHERE.search(lacking[1])
    variables = re.findall(rf"(?<![\w.])(\w+)\.{lacking[2]}\b", source)
    return len(variables) == 1 and variables[0] in set_to_none(frame)


def set_to_none(frame: FrameType) -> set[str]:
    """The variables that hold the `None` which the function itself wrote, as no call can have given it."""
    code = frame.f_code
    functions = [
        it for it in ast.walk(tree_of(code.co_filename)) if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef))
    ]
    function = next((it for it in functions if it.name == code.co_name and it.lineno >= code.co_firstlineno), None)
    values: dict[str, list[ast.expr]] = {}
    for it in (it for it in ast.walk(function or ast.Pass()) if isinstance(it, ast.Assign)):
        values.setdefault(getattr(it.targets[0], "id", ""), []).append(it.value)

    def is_none(it: ast.expr) -> bool:
        return isinstance(it, ast.Constant) and it.value is None

    def is_query(it: ast.expr) -> bool:
        return isinstance(it, ast.Call) and getattr(it.func, "attr", "") in ("all", "filter", "exclude", "order_by")

    return {
        name
        for name, given in values.items()
        if any(map(is_none, given)) and all(is_none(it) or is_query(it) for it in given)
    }
