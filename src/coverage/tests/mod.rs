//! Reports as files, read against small repositories.

mod faults;
mod formats;
mod paths;
mod properties;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{Coverage, Origin, read_report};
use crate::error::Result;

/// A folder that stands for a repository.
struct Repository {
    root: Utf8PathBuf,
    files: Vec<Utf8PathBuf>,
    _guard: tempfile::TempDir,
}

impl Repository {
    /// Each file is `path`, or `path=text`.
    fn new(files: &[&str]) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let mut repository = Self {
            root: guard.path().to_owned().try_into().unwrap(),
            files: vec![],
            _guard: guard,
        };
        for file in files {
            let (path, text) = file.split_once('=').unwrap_or((file, ""));
            repository.write(path, text);
            repository.files.push(path.into());
        }
        repository
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Utf8PathBuf {
        let file = self.root.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
        file
    }

    fn origin<'a>(&'a self, package: &'a str) -> Origin<'a> {
        Origin {
            files: &self.files,
            root: &self.root,
            package: Utf8Path::new(package),
            not_before: None,
        }
    }

    fn read(&self, report: impl AsRef<[u8]>) -> Result<Coverage> {
        read_report(&self.write("report", report), &self.origin(""))
    }
}

/// Such as `a.py +1 -2 [+1 -1]`: each line, then the line of each branch, as hit or missed.
fn show(coverage: &Coverage) -> String {
    let mark = |line: u32, hit: bool| format!("{}{line}", if hit { '+' } else { '-' });
    let mut files = coverage.files.iter().map(|(path, file)| {
        let lines = file.lines.iter().map(|(line, hit)| mark(*line, *hit));
        let branches = file.branches.iter().map(|branches| {
            let mut marks = branches.iter().map(|(branch, hit)| mark(branch.line, *hit));
            format!("[{}]", marks.join(" "))
        });
        std::iter::once(path.to_string())
            .chain(lines)
            .chain(branches)
            .join(" ")
    });
    files.join("; ")
}

const LCOV: &str = "TN:\nSF:src/é.c\nDA:1,3\nDA:2,0\nBRDA:1,0,0,3\nBRDA:1,0,1,-\nend_of_record\n";
const COBERTURA: &str = r#"<?xml version="1.0" ?>
<!DOCTYPE coverage SYSTEM "http://cobertura.sourceforge.net/xml/coverage-04.dtd">
<coverage><sources><source>/ci/build/src</source></sources><packages><package><classes>
<class filename="é.c"><methods><method><lines><line number="1" hits="3"/></lines></method></methods>
<lines><line number="1" hits="3" branch="true" condition-coverage="50% (1/2)"/><line number="2" hits="0"/></lines>
</class></classes></package></packages></coverage>
"#;
const JACOCO: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd">
<report name="shop"><package name="src"><class name="src/E" sourcefilename="é.c"><method name="f" line="1"/></class>
<sourcefile name="é.c"><line nr="1" mi="1" ci="2" mb="1" cb="1"/><line nr="2" mi="3" ci="0" mb="0" cb="0"/></sourcefile>
</package></report>
"#;
const CLOVER: &str = r#"<coverage generated="1" clover="3.2.0"><project name="All files"><metrics/>
<file name="é.c" path="/ci/build/src/é.c"><line num="1" count="3" type="cond" truecount="1" falsecount="1"/>
<line num="2" count="0" type="stmt"/></file></project></coverage>
"#;
const ISTANBUL: &str = r#"{"/ci/build/src/é.c": {"path": "/ci/build/src/é.c",
"statementMap": {"0": {"start": {"line": 1, "column": 2}, "end": {"line": 4, "column": null}},
"1": {"start": {"line": 1}}, "2": {"start": {"line": 2}}}, "s": {"0": 3, "1": 0, "2": 0},
"branchMap": {"0": {"loc": {"start": {"line": 1}}, "locations": [{"start": {}, "end": {}}]}}, "b": {"0": [3, 0]}}}
"#;
const COVERAGE_PY: &str = r#"{"meta": {"format": 3, "branch_coverage": true}, "files": {"src/é.c": {
"executed_lines": [1], "missing_lines": [2], "excluded_lines": [], "functions": {"f": {"executed_lines": []}},
"executed_branches": [[1, -1]], "missing_branches": [[1, 2]],
"summary": {"covered_lines": 1, "covered_branches": 1, "missing_branches": 1}}}, "totals": {}}
"#;
const GO: &str =
    "mode: count\nexample.com/shop/src/é.c:1.2,1.9 1 3\nexample.com/shop/src/é.c:2.2,2.9 1 0\n";

/// One run of `src/é.c`, in each format.
const SAMPLES: [&str; 7] = [LCOV, COBERTURA, JACOCO, CLOVER, ISTANBUL, COVERAGE_PY, GO];
