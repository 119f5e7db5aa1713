"""Turns a HumanEvalPack problem into a small project, and runs its hidden tests."""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import Json, passes, write

POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>bench</groupId><artifactId>solution</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
    <version>5.10.2</version><scope>test</scope>
  </dependency></dependencies>
  <build><plugins><plugin>
    <artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version>
  </plugin></plugins></build>
</project>
"""

# The hidden Go tests use only `Equal` of an assertion library, which this stands in for.
GO_ASSERT = """package assert

import ("reflect"; "testing")

type Checker struct{ t *testing.T }

func New(t *testing.T) Checker { return Checker{t} }

func (c Checker) Equal(want, got any, _ ...any) {
	if !reflect.DeepEqual(want, got) { c.t.Errorf("want %v, got %v", want, got) }
}
"""
GO_PACKAGES = ["fmt", "math", "math/rand", "sort", "strconv", "strings", "time"]


@dataclass(frozen=True)
class Language:
    source_path: str
    manifests: dict[str, str]
    #: The source file, from a problem and the text of its function.
    source: Callable[[Json, str], str]
    #: The files and the command of the hidden tests, from a problem and a source file.
    hidden: Callable[[Json, str], tuple[dict[str, str], str]]

    def text(self, problem: Json, solution: str) -> str:
        return self.source(problem, problem["prompt"] + problem[f"{solution}_solution"]).strip() + "\n"

    def passes_hidden(self, problem: Json, source: str) -> bool:
        files, command = self.hidden(problem, source)
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), files)
            return passes(["sh", "-c", command], Path(folder), seconds=120)


def python_hidden(problem: Json, source: str) -> tuple[dict[str, str], str]:
    return {"check.py": f"{source}\n{problem['test']}"}, f"ulimit -v 2000000; timeout 30 {sys.executable} check.py"


def javascript_source(problem: Json, code: str) -> str:
    return f"{code.rstrip()}\n\nmodule.exports = {{ {problem['entry_point']} }}"


def javascript_hidden(problem: Json, source: str) -> tuple[dict[str, str], str]:
    strict = "console.assert = require('node:assert').ok;"
    return {"check.js": f"{strict}\n{source};\n{problem['test']}"}, "timeout 30 node check.js"


def go_imports(code: str) -> str:
    used = [name for name in GO_PACKAGES if re.search(rf"\b{name.split('/')[-1]}\.[A-Z]", code)]
    return "".join(f'import "{name}"\n' for name in used)


def go_source(_: Json, code: str) -> str:
    code = re.sub(r"import \(.*?\)", "", code, count=1, flags=re.DOTALL).strip()
    return f"package solution\n\n{go_imports(re.sub(r'//.*', '', code))}\n{code}"


def go_hidden(problem: Json, source: str) -> tuple[dict[str, str], str]:
    header = f'package solution\nimport "testing"\nimport "solution/assert"\n{go_imports(problem["test"])}'
    files = {"solution.go": source, "solution_test.go": header + problem["test"], "assert/assert.go": GO_ASSERT}
    return {**LANGUAGES["go"].manifests, **files}, "go test -vet=off -timeout 30s ."


def rust_source(problem: Json, code: str) -> str:
    """Without the data set's unused crates, and with its block comment as a doc comment."""
    code = re.sub(r"(?m)^(fn main\(\) ?\{\s*\}|use (rand|regex|md5).*)\n", "", code)

    def as_doc(comment: re.Match[str]) -> str:
        return "".join(f"/// {line.strip()}".rstrip() + "\n" for line in comment[1].strip().splitlines())

    code = re.sub(r"/\*(.*?)\*/\s*", as_doc, code, count=1, flags=re.DOTALL)
    return "#![allow(unused, deprecated)]\n" + re.sub(r"(?m)^fn ", "pub fn ", code)


def rust_hidden(problem: Json, source: str) -> tuple[dict[str, str], str]:
    test = problem["test"].replace("mod tests", "mod hidden")
    return {"lib.rs": source + test}, "rustc --edition 2021 --test lib.rs && timeout 30 ./lib hidden::"


def java_hidden(problem: Json, source: str) -> tuple[dict[str, str], str]:
    test = "import java.util.*;\nimport java.util.stream.*;\n" + problem["test"]
    return {"Solution.java": source, "Main.java": test}, "javac *.java && timeout 30 java Main"


LANGUAGES = {
    "python": Language("solution.py", {}, lambda _, code: code, python_hidden),
    "js": Language(
        "solution.js", {"package.json": '{"scripts": {"test": "node --test"}}\n'}, javascript_source, javascript_hidden
    ),
    "go": Language("solution.go", {"go.mod": "module solution\n\ngo 1.21\n"}, go_source, go_hidden),
    "rust": Language(
        "src/lib.rs",
        {"Cargo.toml": '[package]\nname = "solution"\nversion = "0.1.0"\nedition = "2021"\n'},
        rust_source,
        rust_hidden,
    ),
    "java": Language("src/main/java/Solution.java", {"pom.xml": POM}, lambda _, code: code, java_hidden),
}
