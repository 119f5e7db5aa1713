//! `--coverage-report`: reading a ready report, with nothing run.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Model, Ran, Repo, fenced};

const CODE: &str = "def f(x):\n    if x:\n        return 1\n    return 2\n";

fn read(repo: &Repo, folder: &str, report: &str) -> Ran {
    let mut command = repo.command(&["coverage", "--json", "--coverage-report", report]);
    command
        .current_dir(repo.root.join(folder))
        .output()
        .unwrap()
        .into()
}

/// Such as `a.py 1/2; b.py 0/4`, for lines.
pub fn lines(report: &Value) -> String {
    let show = |file: &Value| {
        format!(
            "{} {}/{}",
            file["path"].as_str().unwrap(),
            file["lines"][0],
            file["lines"][1]
        )
    };
    let files: Vec<_> = report["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(show)
        .collect();
    files.join("; ")
}

/// A section in which the first `hit` of four lines ran.
fn lcov(path: &str, hit: u32) -> String {
    let lines: String = (1..=4)
        .map(|line| format!("DA:{line},{}\n", u32::from(line <= hit)))
        .collect();
    format!("SF:{path}\n{lines}end_of_record\n")
}

fn jacoco(package: &str) -> String {
    format!(
        r#"<report name="x"><package name="{package}"><sourcefile name="Cart.java">
        <line nr="2" mi="0" ci="3" mb="1" cb="1"/></sourcefile></package></report>"#
    )
}

#[test]
fn files_with_like_names_keep_their_own_numbers() {
    let paths = [
        "a/utils.py",
        "b/utils.py",
        "models/has_invite.py",
        "models/invite.py",
    ];
    let repo = Repo::new(&paths.map(|path| (path, CODE)));
    let sections = paths
        .iter()
        .zip(1..)
        .map(|(path, hit)| lcov(&format!(r"C:\agent\{}", path.replace('/', r"\")), hit));
    repo.write("report.txt", sections.collect::<String>());
    assert_eq!(
        lines(&read(&repo, "", "report.txt").ok().json()),
        "a/utils.py 1/4; b/utils.py 2/4; models/has_invite.py 3/4; models/invite.py 4/4"
    );
}

#[test]
fn a_jacoco_report_belongs_to_its_module_and_no_match_is_an_error() {
    let class = "package com.shop;\nclass Cart { int n = 1; }\n";
    let repo = Repo::new(&[
        ("api/src/main/java/com/shop/Cart.java", class),
        ("core/src/main/java/com.shop/Cart.java", class),
    ]);
    for (module, folder) in [("api", "com/shop"), ("core", "com.shop")] {
        let report = format!("{module}/target/site/jacoco/jacoco.xml");
        repo.write(&report, jacoco("com/shop"));
        let expected = format!("{module}/src/main/java/{folder}/Cart.java 1/1");
        assert_eq!(lines(&read(&repo, "", &report).ok().json()), expected);
    }
    repo.write("jacoco.xml", jacoco("org/other"));
    read(&repo, "", "jacoco.xml")
        .exits(3)
        .says("matches no file");
}

#[test]
fn a_packages_report_is_read_from_the_root_and_from_inside() {
    let code = "export const a = 1;\n".repeat(4);
    let repo = Repo::new(&[
        ("packages/a/src/index.ts", &code),
        ("packages/b/src/index.ts", &code),
    ]);
    for (package, hit) in [("packages/a", 1), ("packages/b", 3)] {
        let report = format!("{package}/coverage/lcov.info");
        repo.write(&report, lcov("src/index.ts", hit));
        let expected = format!("{package}/src/index.ts {hit}/4");
        assert_eq!(lines(&read(&repo, "", &report).ok().json()), expected);
        assert_eq!(
            lines(&read(&repo, package, "coverage/lcov.info").ok().json()),
            expected
        );
    }
}

#[test]
fn odd_lcov_records_leave_the_lines_and_branches_readable() {
    let repo = Repo::new(&[("a.py", CODE)]);
    let records =
        "VER:1\nFN:-1,f\nBRDA:2,None,0,1\nBRDA:0,0,0,-\nBRDA:2,0,return from function 'f',0\nDA:1,";
    repo.write("lcov.info", lcov("a.py", 3).replace("DA:1,", records));
    let total = &read(&repo, "", "lcov.info").ok().json()["total"];
    assert_eq!(*total, json!({"lines": [3, 4], "branches": [1, 3]}));
}

#[test]
fn each_of_coverage_pys_formats_gives_its_own_totals() {
    let repo = Repo::new(&[
        ("a.py", &format!("\"\"\"Doc.\"\"\"\n{CODE}f(1)\n")),
        ("pkg/b.py", CODE),
        ("pkg/__init__.py", ""),
    ]);
    let coverage = |args: &[&str]| {
        let mut python = repo.program(crate::support::tool("python/bin/python"));
        Ran::from(python.args(["-m", "coverage"]).args(args).output().unwrap()).ok()
    };
    coverage(&["run", "--branch", "--source=.", "a.py"]);
    for format in ["json", "lcov", "xml"] {
        coverage(&[format, "-o", "report"]);
        let total = &read(&repo, "", "report").ok().json()["total"];
        assert_eq!(
            *total,
            json!({"lines": [4, 9], "branches": [1, 4]}),
            "{format}"
        );
    }
}

#[test]
fn inline_tests_are_not_covered_code_and_missing_branches_are_not_zero() {
    let repo = Repo::new(&[(
        "src/lib.rs",
        "pub fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test] fn t() {}\n}\n",
    )]);
    repo.write(
        "lcov.info",
        "SF:src/lib.rs\nDA:1,0\nDA:4,1\nend_of_record\n",
    );
    let total = &read(&repo, "", "lcov.info").ok().json()["total"];
    assert_eq!(*total, json!({"lines": [0, 1], "branches": null}));
}

#[test]
fn a_report_of_an_older_source_is_refused() {
    let repo = Repo::new(&[("a.py", "x = 1\n")]);
    repo.write("lcov.info", lcov("a.py", 4));
    let report = File::options()
        .write(true)
        .open(repo.root.join("lcov.info"))
        .unwrap();
    report
        .set_modified(SystemTime::now() - Duration::from_secs(3600))
        .unwrap();
    read(&repo, "", "lcov.info").exits(3).says("is stale");
}

#[test]
fn a_report_that_cannot_be_used_names_the_cause() {
    let repo = Repo::new(&[("a.py", CODE), ("test_a.py", CODE)]);
    let whole = lcov("a.py", 1);
    for (text, cause) in [
        ("", "is empty"),
        (&whole[..20], "is cut off"),
        ("a,b\n", "no known format"),
        (&lcov("test_a.py", 4), "only tests"),
    ] {
        repo.write("lcov.info", text);
        read(&repo, "", "lcov.info").exits(3).says(cause);
    }
    read(&repo, "", "missing.info")
        .exits(3)
        .says("missing.info");
}

#[test]
fn gain_is_counted_in_the_target_and_not_in_the_whole_project() {
    let rest: String = (0..2000)
        .map(|n| format!("exports.n{n} = {n};\n"))
        .collect();
    let functions = ["a", "b", "c"]
        .map(|name| format!("exports.{name} = function (x) {{\n  return x + 1;\n}};\n"));
    let repo = Repo::new(&[("rest.js", &rest), ("small.js", &functions.concat())]);
    let tests = ["a", "b", "c"].map(|name| {
        format!("test('{name} adds one', () => {{\n  assert.equal({name}(1), 2);\n}});\n")
    });
    let header = "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst { a, b, c } = require('../small');\n";
    let model = Model::new(move |_| fenced(&format!("{header}{}", tests.concat())));
    let session = repo.session(&model.args(&["small.js", "--patience", "1"]));
    assert_eq!(
        session["targets"][0]["after"]["lines"],
        json!([6, 6]),
        "{session:#}"
    );
}
