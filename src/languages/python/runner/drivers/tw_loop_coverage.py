"""Measures a run with coverage.py, under the project's own configuration."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import pickle
import sys
import warnings
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import tw_loop_cache
import tw_loop_settings
from tw_loop_record import Job

# Our own copy, for an interpreter that has none. The project must not come to see it.
FETCHED = [os.environ["TW_LOOP_COVERAGE"]] if "TW_LOOP_COVERAGE" in os.environ else []
sys.path[:0] = FETCHED
coverage: Any = importlib.import_module("coverage")
del sys.path[: len(FETCHED)]

REPORT_OPTIONS = ["exclude_lines", "partial_branches", "omit", "include"]


def reuse_parses() -> None:
    """What a file could run depends on its text alone, and takes longer to find than a test takes."""
    parser = coverage.parser.PythonParser
    parse = parser.parse_source

    def parse_or_recall(self: Any) -> None:
        subject = f"parse {coverage.__version__} {self.filename}"
        content = f"{self.exclude} {self.text}".encode(errors="replace")
        stored = tw_loop_cache.load(subject, content)
        if stored is not None:
            vars(self).update(pickle.loads(stored))
            return
        parse(self)
        self.arcs()
        with contextlib.suppress(TypeError, pickle.PicklingError):  # Some versions keep code objects.
            facts = {name: value for name, value in vars(self).items() if name != "_ast_root"}
            tw_loop_cache.store(subject, content, pickle.dumps(facts))

    parser.parse_source = parse_or_recall


class Measurement:
    def __init__(self, job: Job, sources: list[str]) -> None:
        self.job, self.sources = job, sources
        os.environ["COVERAGE_FILE"] = os.path.join(job.folder, "coverage")
        rejected = tw_loop_settings.start(coverage, self.begin)
        self.caveats = [f"{what}, so the suite is measured without it" for what in rejected]

    def begin(self, tool: Any) -> None:
        self.tool = tool
        self.configure("run:relative_files", False)
        self.configure("run:dynamic_context", None)
        self.configure("json:show_contexts", False)
        if not any(self.option(f"run:source{kind}") for kind in ("", "_pkgs", "_dirs")):
            include = self.option("report:include") or self.option("run:include")
            self.configure("report:include", include)
            self.configure("run:include", [])
            self.configure("run:source", self.sources)
            self.configure("report:include_namespace_packages", True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tool.start()

    def option(self, name: str) -> Any:
        with contextlib.suppress(coverage.exceptions.ConfigError):  # An older version.
            return self.tool.get_option(name)

    def configure(self, name: str, value: Any) -> None:
        with contextlib.suppress(coverage.exceptions.ConfigError):
            self.tool.set_option(name, value)

    def finish(self) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tool.stop()
            self.tool.save()
            if self.option("run:parallel"):
                with contextlib.suppress(coverage.CoverageException):
                    self.tool.combine()
            if self.job.suite:
                self.add_packages_never_imported()
            if self.job.suite and not self.tool.get_data().measured_files():
                self.caveats.append("the `source` in coverage.py's settings matches no file, so all counts as untested")
                self.add_untested(self.sources)
            files = self.files()
        report = json.dumps({"meta": {"branch_coverage": True}, "files": files})
        caveats = "\n".join(" ".join(caveat.split()) for caveat in self.caveats)
        for name, text in [("coverage.json", report), ("measured", "\n".join(files)), ("caveats", caveats)]:
            with open(f"{self.job.folder}/{name}", "w", encoding="utf-8") as file:
                file.write(text)

    def add_packages_never_imported(self) -> None:
        """coverage.py finds a source that is given by name only once it has been imported."""
        names = [name for name in self.option("run:source") or [] if not os.path.isdir(name)]
        for name in [*names, *(self.option("run:source_pkgs") or [])]:
            if name in sys.modules:
                continue
            with contextlib.suppress(Exception):  # Finding a submodule runs its package.
                spec: Any = importlib.util.find_spec(name)
                self.add_untested(list(spec.submodule_search_locations or [spec.origin]))

    def add_untested(self, places: list[str]) -> None:
        paths = [str(path) for place in map(Path, places) for path in [*place.rglob("*.py")] or [place]]
        omitted = [glob if glob[:1] in "*?" else os.path.abspath(glob) for glob in self.option("run:omit") or []]
        data = self.tool.get_data()
        data.add_arcs({})
        data.touch_files([it for it in paths if not any(fnmatch(it, glob) for glob in omitted)])

    def files(self) -> dict[str, Any]:
        """Analysis is slow, and most files run just as they did the time before."""
        data = self.tool.get_data()
        options = [self.option(f"report:{name}") for name in REPORT_OPTIONS]
        subject = f"coverage {coverage.__version__} {options}"
        entries, unknown = {}, {}
        for path in data.measured_files():
            arcs = sorted(data.arcs(path) or [])
            if os.path.isfile(path) and (arcs or self.job.suite):
                with open(path, "rb") as file:
                    content = file.read() + repr(arcs).encode()
                entries[path] = tw_loop_cache.load(f"{subject} {path}", content)
                if entries[path] is None:
                    unknown[path] = content
        analysed = self.analyse(list(unknown)) if unknown else {}
        for path, content in unknown.items():
            entries[path] = analysed.get(path, {})
            tw_loop_cache.store(f"{subject} {path}", content, entries[path])
        return {path: entry for path, entry in entries.items() if entry}

    def analyse(self, paths: list[str]) -> dict[str, Any]:
        # Figures for each function would take longer than all the rest.
        coverage.python.PythonFileReporter.code_regions = lambda _: []
        reuse_parses()
        report = os.path.join(self.job.folder, "analysed.json")
        try:
            self.tool.json_report(morfs=paths, outfile=report, ignore_errors=True)
        except coverage.CoverageException:  # The configuration omits them all.
            return {}
        with open(report, encoding="utf-8") as file:
            files = json.load(file)["files"]
        return {os.path.abspath(path): entry for path, entry in files.items()}
