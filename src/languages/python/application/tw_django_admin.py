"""Django's admin: a project's actions by their page, and its columns and other methods by plain calls."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterator
from typing import Any

from tw_project import Project
from tw_terms import Field, Holder, Route, snake
from tw_world import Handler

NAMES = (("admin", "from django.contrib import admin"),)


def registered(project: Project) -> list[tuple[Any, Any]]:
    """Each model whose options are a class of the project's, and those options."""
    if not importlib.import_module("django.apps").apps.is_installed("django.contrib.admin"):
        return []
    site = importlib.import_module("django.contrib.admin").site
    return [(model, options) for model, options in site._registry.items() if project.owns(type(options))]


def holders(project: Project) -> list[Holder]:
    return [
        Holder(type(it), f"{type(it).__name__}({model.__name__}, admin.site)", model.__name__)
        for model, it in registered(project)
    ]


def handlers(project: Project) -> Iterator[Handler]:
    is_routed = "admin" in importlib.import_module("django.urls").get_resolver().namespace_dict
    for model, options in registered(project) if is_routed else ():
        for function, name, _ in filter(None, map(options.get_action, options.actions or ())):
            yield Handler([function], functools.partial(action, project, model, function, name))


def action(project: Project, model: Any, function: Any, name: str, reached: list[Any]) -> list[Route]:
    body = (Field("action", "button", choices=(name,)), Field("_selected_action", "rows", model=model.__name__))
    page = f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist"
    code = project.code(function, reached)
    return [Route(f"{snake(name)}_action", "POST", "", code, url_name=page, body=body, model=model.__name__)]
