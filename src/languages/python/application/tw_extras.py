"""What a test of any kind may need beside its action: a stand-in, a setting, a fixture, an error to expect."""

from __future__ import annotations

import re
from dataclasses import dataclass

import tw_stand_ins
from tw_fence import FILES, NETWORK
from tw_scene import Scene
from tw_script import Script
from tw_terms import Check, Error, Seen, brief, literal, source_of_call, words
from tw_world import World

MOST_LINES = 4


class Extra:
    def apply(self, script: Script) -> None:
        raise NotImplementedError

    def observe(self, scene: Scene, seen: Seen) -> None:
        """Adds its own checks."""


@dataclass(frozen=True)
class Fixture(Extra):
    name: str

    def apply(self, script: Script) -> None:
        script.uses.append(self.name)


@dataclass(frozen=True)
class Setting(Extra):
    name: str
    # Without one, it is a temporary folder.
    value: bool | None = None
    # A row stores a file as it is made.
    is_for_rows: bool = False

    def apply(self, script: Script) -> None:
        assert script.world.web is not None
        source = script.folder() if self.value is None else str(self.value)
        # The first context is the innermost.
        for context in filter(None, [script.world.web.configure(script, self.name, source)]):
            if self.is_for_rows:
                script.contexts.insert(0, context)
            else:
                script.around.append(context)


@dataclass(frozen=True)
class StandIn(Extra):
    target: str

    @property
    def name(self) -> str:
        return self.target.rpartition(".")[2]

    def apply(self, script: Script) -> None:
        script.around.append(f"patch({literal(self.target)}) as mock_{self.name}")

    def observe(self, scene: Scene, seen: Seen) -> None:
        variable = f"mock_{self.name}"
        mock = scene.scope[variable]
        claim = re.sub("^calls send ", "sends ", f"calls {words(self.name)}")
        if not mock.called:
            claim = re.sub("^calls", "does not call", claim.replace("sends ", "sends no "))
            seen.checks.append(Check("do", f"{variable}.assert_not_called()", claim=claim))
            return
        if mock.call_count > 1:
            seen.checks.append(Check("==", f"{variable}.call_count", str(mock.call_count), claim=claim))
            return
        arguments = {f"args[{at}]": it for at, it in enumerate(mock.call_args.args)}
        arguments.update({f"kwargs[{literal(name)}]": it for name, it in mock.call_args.kwargs.items()})
        given = [*scene.script.sent, *scene.texts.values()]
        sources = {key: scene.speak(it) for key, it in arguments.items()}
        seen.checks.append(Check("do", f"{variable}.assert_called_once()", claim=claim))
        seen.checks += [
            Check("==", f"{variable}.call_args.{key}", source)
            for key, source in sources.items()
            if source and (source in scene.rows or arguments[key] in [*given, *([it] for it in given)])
        ][:2]


@dataclass(frozen=True)
class Raises(Extra):
    error: Error

    def apply(self, script: Script) -> None:
        kind, wording = self.error.kind, self.error.wording and literal(self.error.wording)
        if self.error.module != "builtins":
            script.world.names[kind] = f"from {self.error.module} import {kind}"
        if script.stage.owner:
            context = source_of_call("self.assertRaises" + "Regex" * bool(wording), kind, wording)
        else:
            context = source_of_call("pytest.raises", kind, wording and f"match={wording}")
        script.around.insert(0, context + " as raised" * (kind == "SystemExit"))

    def observe(self, scene: Scene, seen: Seen) -> None:
        if self.error.kind == "SystemExit":
            actual = f"raised.{'exception' if scene.script.stage.owner else 'value'}.code"
            code = scene.speak(scene.evaluate(actual))
            seen.checks.append(Check("==" if code else "true", actual, code or "", claim="exits"))
        else:
            seen.checks.append(Check("around", "", claim=f"raises {words(self.error.kind)}"))


@dataclass(frozen=True)
class Printed(Extra):
    """The lines that the action prints. Under pytest, its logged errors stand in where there are none."""

    def apply(self, script: Script) -> None:
        if script.stage.owner:
            script.around.append("redirect_stdout(StringIO()) as output")
        else:
            script.at_hand += ["capsys", "caplog"]

    def observe(self, scene: Scene, seen: Seen) -> None:
        is_method = bool(scene.script.stage.owner)
        actual = "output.getvalue()" if is_method else "capsys.readouterr().out"
        lines = [it.strip() for it in scene.evaluate(actual).splitlines() if re.search(r"\w\w", it)]
        if not (lines or is_method):
            lines, actual = (
                [it.getMessage() for it in scene.scope["caplog"].records if it.levelname == "ERROR"],
                "caplog.text",
            )
        spoken = {source: it for it in lines for source in [scene.speak_text(it)] if source}
        # The summary comes last.
        sources = list(spoken) if len(spoken) <= MOST_LINES else [*list(spoken)[:1], *list(spoken)[1 - MOST_LINES :]]
        if len(sources) > 1 and actual.startswith("capsys"):
            seen.checks.append(Check("do", f"output = {actual}"))
            actual = "output"
        seen.checks += [Check("in", it, actual) for it in sources]
        said = sources and brief(spoken[sources[0]])
        seen.result = f"says {said}" if said else "prints message" if sources else seen.result


def mail_checks(scene: Scene, outbox: str, recipients: str, earlier: int) -> list[Check]:
    """Of the messages in the `outbox` after the `earlier` ones."""
    sent = scene.evaluate(outbox)
    if len(sent) == earlier:
        return [Check("==", f"len({outbox})", str(earlier), claim="sends no mail")]
    checks = [Check("==", f"len({outbox})", str(len(sent)), claim="sends mail")]
    # Several recipients may come in any order.
    for name in ["subject", *[recipients] * (len(getattr(sent[earlier], recipients)) == 1)]:
        value = getattr(sent[earlier], name)
        source = value and scene.speak(value)
        checks += [Check("==", f"{outbox}[{earlier}].{name}", source)] if source else []
    return checks


def remedy(world: World, seen: Seen, text: str, may_raise: bool) -> Extra | None:
    """What would let a run of the code in `text` get past its obstacle."""
    if seen.obstacle == NETWORK and seen.way_out and tw_stand_ins.are_usual(world.project):
        return StandIn(seen.way_out)
    folder = seen.obstacle == FILES and world.web and (seen.folder_setting or world.web.upload_setting(text))
    if folder:
        return Setting(folder, is_for_rows=not seen.has_acted)
    if may_raise and seen.error and seen.error.is_meant and seen.error.kind.isidentifier():
        return Raises(seen.error)
    return None
