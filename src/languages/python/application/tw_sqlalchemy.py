"""SQLAlchemy, alone or under Flask-SQLAlchemy or SQLModel."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import re
from typing import TYPE_CHECKING, Any

from tw_fence import Fence
from tw_project import Project, token_methods
from tw_scene import Scene
from tw_terms import Check, Field, Link, Model, Row, snake, source_of_call
from tw_watch import SHARED, WRITES
from tw_world import Mapper, World

if TYPE_CHECKING:
    from tw_world import Tables

KINDS = {"str": "text", "int": "int", "float": "float", "bool": "bool", "Decimal": "decimal", "UUID": "uuid"}
KINDS.update(date="date", datetime="datetime", time="time", timedelta="duration")
MOST_ROWS = 500
CHECKERS = ("check_password", "verify_password", "validate_password")
HELPER = """def save({parameters}):
    {session}.add(row)
    {session}.commit()
    return row"""


def helper(session: str) -> tuple[str, str]:
    """The function that tests store their rows with. A fixture's session is passed to it."""
    is_global = "." in session and not session.startswith("self.")
    return "save", HELPER.format(
        parameters="row" if is_global else "session, row", session=session if is_global else "session"
    )


class SqlAlchemy(Mapper):
    names = (("select", "from sqlalchemy import select"),)

    def install(self, fence: Fence) -> None:
        self.fence = fence
        self.is_own = False
        self.library: Any = importlib.import_module("sqlalchemy")
        engine = self.library.engine.Engine
        self.library.event.listen(engine, "do_connect", self.connecting)
        self.library.event.listen(engine, "before_cursor_execute", self.executing)
        self.library.event.listen(engine, "commit", self.committing)

    def listen(self, world: World) -> None:
        self.is_own = world.stage.is_own

    def outlasts(self, connection: Any) -> bool:
        url = connection.engine.url
        return not (url.get_backend_name() == "sqlite" and self.fence.is_throwaway(url.database or ""))

    def connecting(self, dialect: Any, *_: Any) -> None:
        if dialect.name != "sqlite" and (self.is_own or not self.fence.has_services):
            self.fence.wants_services = not self.is_own
            self.fence.stop("uses a database server")

    def executing(self, connection: Any, _: Any, statement: str, *__: Any) -> None:
        self.statements.append(statement)
        # An application may make its missing tables as it loads.
        is_start = not self.fence.is_up and re.match(r"\s*(PRAGMA|SELECT|CREATE)\b", statement)
        if self.is_own and self.outlasts(connection) and not is_start:
            self.fence.stop("uses a database that is not the tests' own")
        # Such a write could not be taken back.
        options = connection.get_execution_options()
        is_final = options.get("isolation_level") == "AUTOCOMMIT" or connection.dialect.name not in (
            "sqlite",
            "postgresql",
        )
        is_final |= getattr(connection.connection.dbapi_connection, "autocommit", False) is True
        if self.protects and is_final and WRITES.match(statement) and self.outlasts(connection):
            self.withheld = True
            self.fence.stop(SHARED)

    def committing(self, connection: Any) -> None:
        if self.protects and self.outlasts(connection):
            self.withheld = True
            connection.connection.rollback()

    def mappers(self, project: Project) -> list[Any]:
        values = [it for module in project.modules(project.sources) for it in list(vars(module).values())]
        classes = [it for it in values if issubclass(type(it), type) and "__table__" in vars(it) and project.owns(it)]
        mappers = [self.library.inspect(it, raiseerr=False) for it in dict.fromkeys(classes)]
        return [it for it in mappers if it is not None]

    def models(self, project: Project) -> list[Model]:
        mappers = self.mappers(project)
        by_table = {it.local_table.name: it.class_.__name__ for it in mappers}
        found = []
        for it in mappers:
            kind, keys = it.class_, tuple(it.get_property_by_column(one).key for one in it.primary_key)
            fields = tuple(field for field, _ in columns(it, by_table))
            model = Model(kind.__name__, kind.__module__, it.local_table.name, keys[0], fields, frozenset(dir(kind)))
            model.joint_key = keys if len(keys) > 1 else ()
            model.links = tuple(link(kind.__name__, one) for one in it.relationships if hasattr(one.secondary, "name"))
            logins = [name for name in ("username", "email", "login") if model.get(name)]
            if logins and (kind.__name__ in ("User", "Account") or any("password" in one.name for one in fields)):
                model.login, model.password, model.tokens = (
                    logins[0],
                    password_setting(project, model),
                    token_methods(kind),
                )
                model.password_check = password_check(project, model)
            found.append(model)
        return found

    def create(self, world: World, model: Model, variable: str, arguments: list[str]) -> str:
        return f"{variable} = {self.stored(world, source_of_call(model.name, *arguments))}"

    def stored(self, world: World, row: str) -> str:
        session = world.stage.session
        return source_of_call("save", session * ("session, row" in helper(session)[1]), row)

    def save(self, world: World, variable: str) -> str:
        return f"{world.stage.session}.commit()"

    def find(self, world: World, model: Model, field: str, source: str) -> str:
        return f"{world.stage.session}.scalar(select({model.name}).filter_by({field}={source}))"

    def tables(self, scene: Scene) -> Tables:
        if not scene.world.stage.session:
            return {}
        session, found = scene.evaluate(scene.world.stage.session), {}
        session.flush()
        mappers = self.mappers(scene.world.project)
        by_table = {it.local_table.name: it.class_.__name__ for it in mappers}
        for it in mappers:
            pairs = columns(it, by_table)
            query = self.library.select(*(column.label(None) for _, column in pairs), *it.primary_key)
            rows = session.connection().execute(query.limit(MOST_ROWS))
            found[it.class_.__name__] = {
                (tuple(row[len(pairs) :]) if len(it.primary_key) > 1 else row[-1]): {
                    field.name: value for (field, _), value in zip(pairs, row)
                }
                for row in rows
            }
        return found

    def created(self, scene: Scene, model: Model, values: dict[str, str]) -> list[Check]:
        variable = f"new_{snake(model.noun)}"
        (name, value), *rest = values.items()
        wanted = ", ".join(f"{key}={it}" for key, it in (values.items() if model.joint_key else [(name, value)]))
        query = f"select({model.name}).filter_by({wanted})"
        if not rest or model.joint_key:
            return [Check("==", f"len({scene.world.stage.session}.scalars({query}).all())", "1")]
        found = Check("do", f"{variable} = {self.find(scene.world, model, name, value)}")
        return [found, *(Check("==", f"{variable}.{name}", it) for name, it in rest)]

    def deleted(self, scene: Scene, model: Model, variable: str) -> Check:
        return Check("not in", variable, f"{scene.world.stage.session}.scalars(select({model.name})).all()")

    def count(self, world: World, model: Model) -> str:
        return f"len({world.stage.session}.scalars(select({model.name})).all())"

    def refresh(self, world: World, variable: str) -> str:
        return f"{world.stage.session}.refresh({variable})"


def link(owner: str, relation: Any) -> Link:
    other = relation.mapper.class_.__name__
    method = "add" if relation.lazy == "write_only" or relation.collection_class is set else "append"
    listing = "{session}.scalars({}.select()).all()" if relation.lazy == "write_only" else "list({})"
    return Link(relation.secondary.name, relation.key, method, listing, Row(owner), Row(other, int(other == owner)))


def columns(mapper: Any, by_table: dict[str, str]) -> list[tuple[Field, Any]]:
    """A foreign key goes by the name of its relationship, where it has one."""
    related = {
        column: it.key for it in mapper.relationships if it.direction.name == "MANYTOONE" for column in it.local_columns
    }
    found = []
    for name, column in mapper.columns.items():
        if not hasattr(column, "foreign_keys") or not hasattr(column, "server_default"):
            continue
        kind = "other"
        with contextlib.suppress(NotImplementedError):
            kind = KINDS.get(getattr(column.type, "impl_instance", column.type).python_type.__name__, "other")
        model = next((by_table.get(it.column.table.name, "") for it in column.foreign_keys), "")
        is_filled = column.nullable or column.default is not None or column.server_default is not None
        default = getattr(column.default, "arg", None)
        field = Field(
            related.get(column, name) if model else name,
            "row" if model else kind,
            required=not is_filled and not (column.primary_key and kind == "int" and not model),
            unique=bool(column.unique),
            choices=tuple(getattr(column.type, "enums", ())) if kind == "text" else (),
            default=default if isinstance(default, (bool, int, str)) else None,
            most=getattr(column.type, "length", None),
            model=model,
            is_key=column not in related,
        )
        found.append((field, column))
    return found


def password_check(project: Project, model: Model) -> str:
    for name in (it for it in CHECKERS if it in model.members):
        return f"{{row}}.{name}({{password}})"
    column = next((it.name for it in model.fields if "password" in it.name), None)
    checkers = [vars(module).get(it) for module in project.modules(project.sources) for it in CHECKERS]
    for checker in (it for it in checkers if inspect.isfunction(it) and column):
        # Some give a pair, which is true whatever the password.
        parameters, gives = list(inspect.signature(checker).parameters), checker.__annotations__.get("return", bool)
        if len(parameters) == 2 and "hash" in parameters[1] and gives in (bool, "bool"):
            return f"{checker.__name__}({{password}}, {{row}}.{column})"
    return ""


def password_setting(project: Project, model: Model) -> str:
    if "set_password" in model.members:
        return "{row}.set_password({password})"
    if "password" in model.members and not model.get("password"):
        return "password={password}"
    column = next((it.name for it in model.fields if "password" in it.name), None)
    for module in project.modules(project.sources) if column else ():
        for name, value in vars(module).items():
            is_hasher = re.fullmatch("(get|generate|make)_password_hash|hash_password|get_hashed_password", name)
            if is_hasher and inspect.isfunction(value):
                return f"{column}={name}({{password}})"
    return ""
