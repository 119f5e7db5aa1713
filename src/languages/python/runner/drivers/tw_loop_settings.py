"""Starts coverage.py without those of the project's settings that it rejects.

Plain pytest never reads them, so they can be wrong for years.
"""

from __future__ import annotations

from typing import Any, Callable

PATTERNS = ("run:omit", "run:include", "report:omit", "report:include")


def in_words(where: str, error: Exception) -> str:
    section, name = where.split(":")
    return f"coverage.py rejects its setting `{name}` in [{section}] ({error})"


class Attempt:
    """One reading of the settings, which passes over the one named `without`."""

    def __init__(self, coverage: Any, without: str | None = None) -> None:
        self.coverage, self.without = coverage, without
        self.taken: list[str] = []
        self.rejected: list[str] = []

    def read(self) -> Any:
        config = self.coverage.config.CoverageConfig
        take = config._set_attr_from_config_option

        def take_if_valid(settings: Any, parser: Any, attribute: str, where: str, *kind: str) -> bool:
            try:
                if where != self.without and not take(settings, parser, attribute, where, *kind):
                    return False
            except (ValueError, self.coverage.CoverageException) as error:
                self.rejected.append(in_words(where, error))
                return True
            if where == self.without:
                return bool(parser.has_option(*where.split(":")))
            if where in PATTERNS:
                setattr(settings, attribute, [it for it in getattr(settings, attribute) if self.is_valid(where, it)])
            self.taken.append(where)
            return True

        config._set_attr_from_config_option = take_if_valid
        try:
            return self.coverage.Coverage(branch=True)
        finally:
            config._set_attr_from_config_option = take

    def is_valid(self, where: str, pattern: str) -> bool:
        try:
            # Before version 7, every pattern is valid.
            getattr(self.coverage.files, "globs_to_regex", list)([pattern])
        except self.coverage.CoverageException as error:
            self.rejected.append(in_words(where, error) + f", for the pattern `{pattern}`")
            return False
        return True


def start(coverage: Any, begin: Callable[[Any], None]) -> list[str]:
    """Calls `begin` with a `Coverage` until one starts. Returns what had to be left out, in words."""
    first = Attempt(coverage)
    try:
        begin(first.read())
        return first.rejected
    except Exception as error:  # A plugin's import may raise anything.
        cause = error
    for where in first.taken:
        attempt = Attempt(coverage, without=where)
        try:
            begin(attempt.read())
        except Exception:
            continue
        return [*attempt.rejected, in_words(where, cause)]
    begin(coverage.Coverage(branch=True, config_file=False))
    return [f"coverage.py rejects its file of settings ({cause})"]
