"""What is known of the application and its tests, and what each framework's module adds to that."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from tw_terms import Actor, Check, Configured, Holder, Model, Route, Seen, Source

if TYPE_CHECKING:
    from tw_extras import Extra
    from tw_fence import Fence
    from tw_host import Host
    from tw_project import Project
    from tw_scene import Scene
    from tw_script import Script
    from tw_values import Hints

    # A row's values by field, for each key of each model.
    Tables = dict[str, dict[Any, dict[str, Any]]]


@dataclass(frozen=True)
class Stage:
    """How a test gets the application, and what stands around its body."""

    # The test's class, its bases and its set-up. Without one, the test is a function.
    owner: str = ""
    bases: str = ""
    members: str = ""
    decorator: str = ""
    # Fixtures and helpers, by name. A test gets those that it names.
    definitions: tuple[tuple[str, str], ...] = ()
    # Expressions.
    app: str = ""
    client: str = ""
    session: str = ""
    # What must be open while the session is used.
    context: str = ""
    # Statements that a form needs before it is sent.
    before_form: tuple[str, ...] = ()
    # The set-up is the writer's, and so may touch no database that outlasts it.
    is_own: bool = False


@dataclass
class Answer:
    """A response, in words that hold for every framework."""

    status: int
    json: Any = None
    text: str = ""
    # The name of the route that it redirects to.
    place: str = ""
    messages: list[str] = field(default_factory=list)
    # A message is marked as an error or a warning.
    complains: bool = False
    # Of a form.
    errors: list[str] = field(default_factory=list)
    # The fields that those are about, where the framework tells.
    invalid: list[str] = field(default_factory=list)
    # What its JSON gives as the error.
    detail: str = ""
    has_form: bool = False
    # The names of the fields of that form, where only the page can show them.
    inputs: list[str] = field(default_factory=list)
    # "in" or "out", where it signs a user so.
    signs: str = ""


@dataclass
class Handler:
    """Finding its `routes` is slow, so that is left until it is known to matter."""

    # Its function or class, and whatever else runs for it.
    starts: list[Any]
    routes: Callable[[list[Any]], list[Route]]


class Web:
    """A web framework."""

    # Where the names in its source come from.
    names: tuple[tuple[str, str], ...] = ()
    json = "response.json()"
    # The starts of paths that the project's tests take from a setting, with that setting.
    prefixes: tuple[tuple[str, str], ...] = ()
    # It has checks of its own for messages and a form's errors, so the page need not be searched.
    tells_messages = False
    # The source of an upload, and the client's argument for uploads if they go apart from the other fields.
    upload = ""
    uploads_argument = ""

    def handlers(self, app: Any, project: Project) -> Iterator[Handler]:
        raise NotImplementedError

    def actors(self, world: World, app: Any) -> list[Actor]:
        return []

    def actors_for(self, route: Route) -> list[Actor]:
        return []

    def url(self, route: Route, values: dict[str, str]) -> str:
        """`values` are source."""
        path = route.path
        for prefix, source in [it for it in self.prefixes if path.startswith(f"{it[0]}/")][:1]:
            path = path.replace(prefix, f"{{{source}}}", 1)
        for name, source in values.items():
            is_literal = source[0] in '"0123456789'
            path = path.replace(f"{{{name}}}", source.strip('"') if is_literal else f"{{{source}}}")
        return f'{"f" * ("{" in path)}"{path}"'

    def arguments(self, route: Route, body: str, query: str, follows: bool, client: str) -> list[str]:
        raise NotImplementedError

    def listen(self) -> None:
        """Called before a request is sent."""

    def user_in_session(self, scene: Scene) -> Check | None:
        """The check that the session of the scene's client holds a user, if it does."""
        return None

    def signed_in_key(self, scene: Scene) -> Any:
        """That of the user whom the session of the scene's client holds."""
        return None

    def read(self, scene: Scene, follows: bool) -> tuple[Answer, list[Check]]:
        """The scene's `response`, with the checks that only this framework offers."""
        raise NotImplementedError

    def cookies(self, scene: Scene) -> dict[str, Check]:
        """The check of each cookie that the scene's `response` sets, by its name."""
        pair = scene.scope["response"].headers.get("Set-Cookie", "").partition(";")[0]
        source = pair and scene.speak_text(f"{pair};")
        return {pair.partition("=")[0]: Check("in", source, 'response.headers["Set-Cookie"]')} if source else {}

    def shows(self, text: str) -> Check:
        """That the page holds `text`, which is source."""
        return Check("in", text, "response.text")

    def lacks(self, text: str) -> Check:
        return replace(self.shows(text), relation="not in")

    def mail(self, scene: Scene, seen: Seen) -> list[Check]:
        """Of what the action sent."""
        return []

    def mail_recorder(self, seen: Seen) -> Extra | None:
        """What a test needs to see the mail that this run sent."""
        return None

    def upload_setting(self, text: str) -> str:
        """The name of the setting that says where the code in `text` stores files."""
        return ""

    def settings(self, world: World, app: Any) -> Iterator[tuple[str, str, Any]]:
        """The name, source and value of each that the framework holds."""
        return iter(())

    def switches(self, text: str) -> dict[str, bool]:
        """The settings that the code in `text` reads and that are on or off, with their values."""
        return {}

    def configure(self, script: Script, name: str, source: str) -> str:
        """Gives a setting another value for this test alone, or else the context within which it has that."""
        raise NotImplementedError

    def holders(self, project: Project) -> list[Holder]:
        return []

    def argument(self, world: World, name: str, text: str) -> Source | None:
        """What the framework passes for a parameter of this name, to the function in `text`."""
        return None

    def can_follow(self) -> bool:
        """Whether its messages show only on the page that it redirects to."""
        return False


class Mapper:
    """An object-relational mapper. This one is for an application without any."""

    names: tuple[tuple[str, str], ...] = ()

    def __init__(self) -> None:
        # The SQL of this run.
        self.statements: list[str] = []
        # While set, nothing is committed to a database that outlasts the run.
        self.protects = False
        self.withheld = False

    def install(self, fence: Fence) -> None:
        """Called once, before the project loads."""

    def listen(self, world: World) -> None:
        """Called at the start of each run."""

    def models(self, project: Project) -> list[Model]:
        return []

    def create(self, world: World, model: Model, variable: str, arguments: list[str]) -> str:
        raise NotImplementedError

    def save(self, world: World, variable: str) -> str:
        raise NotImplementedError

    def find(self, world: World, model: Model, field: str, source: str) -> str:
        """Source for the row with this value."""
        raise NotImplementedError

    def tables(self, scene: Scene) -> Tables:
        return {}

    def created(self, scene: Scene, model: Model, values: dict[str, str]) -> list[Check]:
        raise NotImplementedError

    def deleted(self, scene: Scene, model: Model, variable: str) -> Check:
        raise NotImplementedError

    def count(self, world: World, model: Model) -> str:
        raise NotImplementedError

    def refresh(self, world: World, variable: str) -> str:
        raise NotImplementedError


@dataclass
class World:
    project: Project
    host: Host
    fence: Fence
    hints: Hints
    # Tests are methods that check with `self.assertEqual`.
    uses_methods: bool
    stage: Stage = field(default_factory=Stage)
    web: Web | None = None
    mapper: Mapper = field(default_factory=Mapper)
    models: dict[str, Model] = field(default_factory=dict)
    actors: list[Actor] = field(default_factory=list)
    # The fixture that gives a row of each model.
    row_fixtures: dict[str, str] = field(default_factory=dict)
    settings: list[Configured] = field(default_factory=list)
    # The name of the setting that holds each folder.
    folders: dict[str, str] = field(default_factory=dict)
    # Why the last set-up that was tried did not work.
    failure: str = ""
    # The statement that imports each name.
    names: dict[str, str] = field(default_factory=dict)
    # The types that the project's tests give to fixtures, where they give any.
    annotations: dict[str, str] = field(default_factory=dict)
    # What a test writes to the database is gone by the next.
    is_fresh: bool = True
    # That is by emptying every table, so a test may commit.
    is_reset: bool = False
    # The set-up leaves the tables empty.
    is_empty: bool = True
    # The project's own set-up empties tables of the database, which is thus nobody's real one.
    is_scratch: bool = False

    @property
    def users(self) -> Model | None:
        return next((it for it in self.models.values() if it.login), None)
