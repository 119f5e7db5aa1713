"""Django's models. Its runner makes the test database, and rolls each test back."""

from __future__ import annotations

import importlib
import inspect
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tw_django_routes import kind_of
from tw_project import Project, text_of, token_methods
from tw_scene import Scene
from tw_terms import Check, Field, Link, Model, Row, source_of_call
from tw_world import Mapper, World

if TYPE_CHECKING:
    from tw_world import Tables

MOST_ROWS = 500


def field(it: Any) -> Field:
    is_filled = it.has_default() or getattr(it, "auto_now", False) or getattr(it, "auto_now_add", False)
    kind = "rows" if it.many_to_many else "row" if it.is_relation else kind_of(it)
    kind = "file" if hasattr(it, "upload_to") else kind
    return Field(
        it.name,
        kind,
        required=not (is_filled or it.blank or (it.null and kind in ("other", "file"))),
        unique=it.unique,
        choices=tuple(value for value, _ in it.flatchoices if type(value) in (str, int)),
        default=it.default if isinstance(it.default, (bool, int, str)) else None,
        most=it.max_length if kind == "text" else None,
        model=it.related_model.__name__ if it.is_relation else "",
        is_naive=not importlib.import_module("django.conf").settings.USE_TZ,
    )


def link(owner: Any, relation: Any) -> Link:
    other = Row(relation.related_model.__name__, int(relation.related_model is owner))
    return Link(relation.m2m_db_table(), relation.name, "add", "list({}.all())", Row(owner.__name__), other)


class DjangoModels(Mapper):
    def classes(self, project: Project) -> tuple[list[Any], Any]:
        apps = importlib.import_module("django.apps").apps
        has_users = apps.is_installed("django.contrib.auth")
        users = importlib.import_module("django.contrib.auth").get_user_model() if has_users else None
        own = [it for it in apps.get_models() if (project.owns(it) or it is users) and it._meta.managed]
        related = [field.related_model for it in own for field in it._meta.fields if field.is_relation]
        return list({it.__name__: it for it in [*related, *own]}.values()), users

    def listen(self, world: World) -> None:
        def note(execute: Any, statement: str, *rest: Any) -> Any:
            self.statements.append(statement)
            return execute(statement, *rest)

        importlib.import_module("django.db").connection.execute_wrappers.append(note)

    def models(self, project: Project) -> list[Model]:
        classes, users = self.classes(project)
        receivers = "\n".join(it for it in map(text_of, project.sources) if "post_save" in it)
        found = []
        for it in classes:
            fields = [field(one) for one in (*it._meta.fields, *it._meta.many_to_many)]
            model = Model(it.__name__, it.__module__, it._meta.db_table, "pk", (), frozenset(dir(it)))
            model.links = tuple(link(it, one) for one in it._meta.many_to_many if one.related_model in classes)
            if it is users and hasattr(it.objects, "create_user"):
                parameters = inspect.signature(it.objects.create_user).parameters
                needs_password = "password" in parameters and parameters["password"].default is inspect.Parameter.empty
                fields = [
                    replace(one, kind="other", required=False) if one.name == "password" and not needs_password else one
                    for one in fields
                ]
                model.login, model.password, model.tokens = it.USERNAME_FIELD, "password={password}", token_methods(it)
            model.password_check = "{row}.check_password({password})" * hasattr(it, "check_password")
            made = re.search(rf"\b{it.__name__}\.objects\.(?:get_or_)?create\((\w+)=instance\b", receivers)
            model.comes_with = next((one.name for one in fields if made and one.name == made[1] and one.unique), "")
            key = field(it._meta.pk)
            model.fields = (*fields, Field("pk", key.kind if key.kind != "row" else "int", required=False))
            found.append(model)
        return found

    def create(self, world: World, model: Model, variable: str, arguments: list[str]) -> str:
        return f"{variable} = " + source_of_call(
            f"{model.name}.objects.create{'_user' * bool(model.login)}", *arguments
        )

    def save(self, world: World, variable: str) -> str:
        return f"{variable}.save()"

    def tables(self, scene: Scene) -> Tables:
        found = {}
        for it in self.classes(scene.world.project)[0]:
            names = [one.name for one in it._meta.fields]
            rows = it._base_manager.order_by("-pk").values("pk", *names)[:MOST_ROWS]
            found[it.__name__] = {row.pop("pk"): row for row in rows}
        return found

    def created(self, scene: Scene, model: Model, values: dict[str, str]) -> list[Check]:
        conditions = (f"{name}={value}" for name, value in values.items())
        return [Check("true", source_of_call(f"{model.name}.objects.filter", *conditions) + ".exists()")]

    def deleted(self, scene: Scene, model: Model, variable: str) -> Check:
        # A row that is deleted through its own variable loses its key.
        if scene.scope[variable].pk is None:
            rows = f"list({model.name}.objects.all())"
            left = scene.speak(scene.evaluate(rows))
            if left and len(scene.evaluate(rows)) == 1:
                return Check("==", rows, left)
            count = self.count(scene.world, model)
            return Check("==", count, str(scene.evaluate(count)))
        return Check("false", f"{model.name}.objects.filter(pk={variable}.pk).exists()")

    def count(self, world: World, model: Model) -> str:
        return f"{model.name}.objects.count()"

    def refresh(self, world: World, variable: str) -> str:
        return f"{variable}.refresh_from_db()"
