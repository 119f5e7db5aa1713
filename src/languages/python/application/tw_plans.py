"""What every kind of test has in common: a request, a call or a command."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

from tw_extras import Extra, Fixture, Setting
from tw_scene import Scene
from tw_script import Script
from tw_terms import Check, Code, File, Seen
from tw_world import World


@dataclass(frozen=True)
class Crash:
    behaviour: str
    valid_because: str
    # That there is an answer at all.
    check: Check


class Plan:
    """One test, before it is known what it shows."""

    # What sets it apart, such as "unknown user".
    case: str
    extras: tuple[Extra, ...]

    def but(self, **changes: Any) -> Plan:
        return cast(Plan, replace(cast(Any, self), **changes))

    def plus(self, extra: Extra, case: str = "") -> Plan:
        return self.but(extras=(*self.extras, extra), case=case or self.case)

    def with_rows_of_samples(self, world: World, given: Iterable[Any]) -> Iterator[Plan]:
        """A sample among the `given` values names the rows of the tests that it was made for."""
        if any(isinstance(it, File) and it.sample for it in given) and not world.stage.owner:
            yield from (self.plus(Fixture(it)) for it in world.project.row_making_fixtures[:2])

    def undoing(self, before: Plan, after: Plan) -> Plan:
        """Without the change from the one plan to the other, and with whatever it has gained since."""
        changes = {name: old for name, old in vars(before).items() if old != getattr(after, name)}
        for name, old in changes.items():
            if isinstance(old, tuple):
                changes[name] = tuple(it for it in getattr(self, name) if it in old or it not in getattr(after, name))
        return self.but(**changes)

    def control(self, seen: Seen) -> Plan | None:
        """Without the cause that its name gives, where that is no variation's."""
        return None

    def needs_control(self, seen: Seen) -> bool:
        """Whether a control that ends in an error leaves open what its case does."""
        return False

    def simpler(self, world: World, seen: Seen) -> Iterator[Plan]:
        """Each lacks one part of the set-up."""
        for name in ("rows", "traits", "extras"):
            parts = getattr(self, name, ())
            for part in (it for it in parts if name != "extras" or isinstance(it, (Fixture, Setting))):
                yield self.but(**{name: tuple(it for it in parts if it != part)})

    def script(self, world: World) -> Script:
        script = self.write(world)
        for extra in self.extras:
            extra.apply(script)
        return script

    def watch(self, scene: Scene, seen: Seen) -> None:
        self.observe(scene, seen)
        for extra in self.extras:
            extra.observe(scene, seen)

    @property
    def afterwards(self) -> list[str]:
        """What it runs to look at its effect, which its script does not show."""
        return []

    @property
    def refreshes(self) -> bool:
        """Whether the rows that it changes must be read again before they are checked."""
        return True

    @property
    def is_query(self) -> bool:
        """Whether it picks among rows, and so shows nothing without any."""
        return False

    @property
    def may_raise(self) -> bool:
        """Whether an error that the code means is a result to pin."""
        return False

    def crash(self, seen: Seen) -> Crash | None:
        """If the error that it ended in is the code's fault."""
        return None

    @property
    def code(self) -> Code:
        raise NotImplementedError

    def write(self, world: World) -> Script:
        raise NotImplementedError

    def observe(self, scene: Scene, seen: Seen) -> None:
        raise NotImplementedError

    def variations(self, world: World, seen: Seen) -> Iterator[Plan]:
        return iter(())

    def with_data(self, world: World, seen: Seen) -> Iterator[Plan]:
        """The same, with rows for it to find."""
        return iter(())

    def refined(self, world: World, seen: Seen) -> Plan | None:
        """One that takes the same way and may show more."""
        return None

    def behaviour(self, seen: Seen) -> str:
        raise NotImplementedError

    def is_ordinary(self, seen: Seen) -> bool:
        """Whether it is the use that the code is there for."""
        raise NotImplementedError

    def is_telling(self, checks: list[Check], seen: Seen) -> bool:
        return bool(checks)

    def echoes(self, check: Check) -> bool:
        """Whether the check only finds an input again, and so shows nothing of its effect."""
        return False


@dataclass
class Trial:
    plan: Plan
    seen: Seen
    # The project's gaps that it runs.
    fills: set[tuple[int, ...]]
    # The plan without what was added to get this run past an obstacle.
    origin: Plan
    # The plans before and after the change that its case names.
    change: tuple[Plan, Plan] | None = None

    @property
    def lines(self) -> set[int]:
        return {line for _, line in self.seen.arcs if line}

    @property
    def is_telling(self) -> bool:
        return self.plan.is_telling(self.seen.checks, self.seen)
