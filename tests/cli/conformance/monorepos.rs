//! Several packages in one repository: one ranking, and each target under its own package's runner.

use serde_json::Value;

use super::{project, reply};
use crate::support::{Model, Ran, Repo};

/// Each file's covered lines.
fn covered(report: &Value) -> Vec<(&str, u64)> {
    let files = report["files"].as_array().unwrap().iter();
    files
        .map(|file| {
            (
                file["path"].as_str().unwrap(),
                file["lines"][0].as_u64().unwrap(),
            )
        })
        .collect()
}

/// The two packages hold the same code under the same names, and only `tested` has a test.
/// A session started inside `bare` must add its first one, and credit it to the right file.
fn check_twins(repo: &Repo, source: &str, tests: &str, replies: &str) {
    let (bare, tested) = (format!("bare/{source}"), format!("tested/{source}"));
    let report = repo.run(&["coverage", "--json"]).ok().json();
    let files = covered(&report);
    assert!(
        matches!(files[..], [(first, 0), (second, 1..)] if first == bare && second == tested),
        "{files:?}"
    );

    let answer = reply(replies, "spec").unwrap();
    // No hang and no bug: the table shows those.
    let answer = answer
        .replace("ait(1)", "ait(0)")
        .replace("(2, 7)", "(7, 7)");
    let model = Model::new(move |_| answer.clone());
    let args = model.args(&[source, "--json", "--max-iterations", "1", "--fix", "never"]);
    let mut command = repo.command(&args);
    let session = Ran::from(
        command
            .current_dir(repo.root.join("bare"))
            .output()
            .unwrap(),
    )
    .ok()
    .json();
    let target = &session["targets"][0];
    assert_eq!(target["path"], bare, "{session:#}");
    assert!(
        target["after"]["lines"][0].as_u64() > Some(0),
        "{session:#}"
    );
    let changed = repo.git(&[
        "diff",
        "--name-only",
        "main",
        session["branch"].as_str().unwrap(),
    ]);
    assert_eq!(changed, format!("bare/{tests}"));
}

#[test]
fn go_modules() {
    let repo = project(&[("go", "bare"), ("go", "tested")]);
    repo.git(&["rm", "-q", "bare/calc_test.go"]);
    // The workspace leaves one of them out.
    repo.commit("Join", &[("go.work", "go 1.21\n\nuse ./tested\n")]);
    check_twins(&repo, "calc.go", "calc_test.go", "go");
}

#[test]
fn packages_that_are_test_data_or_examples_are_left_out() {
    let repo = project(&[
        ("go", "service"),
        ("go", "tests/fixtures/go"),
        ("cargo", "service/examples/client"),
    ]);
    let found = repo.run(&["doctor", "--json"]).json();
    let packages = found["packages"].as_array().unwrap().iter();
    let roots: Vec<_> = packages.map(|it| &it["root"]).collect();
    assert_eq!(roots, ["service"]);
}

#[test]
fn cargo_workspace() {
    let repo = project(&[("cargo", "bare"), ("cargo", "tested")]);
    let source = repo.read("bare/src/lib.rs");
    repo.commit(
        "Join",
        &[
            (
                "Cargo.toml",
                "[workspace]\nmembers = [\"bare\", \"tested\"]\nresolver = \"2\"\n",
            ),
            (
                "bare/Cargo.toml",
                &repo.read("bare/Cargo.toml").replace("calc", "bare"),
            ),
            (
                "bare/src/lib.rs",
                source.split("\n#[cfg(test)]").next().unwrap(),
            ),
        ],
    );
    check_twins(&repo, "src/lib.rs", "src/lib.rs", "cargo");
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn maven_modules_with_the_same_class() {
    let repo = project(&[
        ("java", "bare"),
        ("maven-junit5", "bare"),
        ("java", "tested"),
        ("maven-junit5", "tested"),
        ("junit5", "tested"),
    ]);
    let parent = "<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>all</artifactId><version>1</version><packaging>pom</packaging>
<modules><module>bare</module><module>tested</module></modules></project>";
    let renamed = repo.read("bare/pom.xml").replace(">calc<", ">bare<");
    // JaCoCo knows a class by its bytes, so the twins must not be identical.
    let source = "bare/src/main/java/shop/Calc.java";
    repo.write(source, format!("// A namesake.\n{}", repo.read(source)));
    repo.commit("Join", &[("pom.xml", parent), ("bare/pom.xml", &renamed)]);
    check_twins(
        &repo,
        "src/main/java/shop/Calc.java",
        "src/test/java/shop/CalcTest.java",
        "junit5",
    );
}

#[test]
fn several_languages() {
    let repo = project(&[
        ("python", ""),
        ("pytest", ""),
        ("go", "server"),
        ("cargo", "native"),
    ]);
    let ranking = repo.run(&["rank", "--json"]).ok().json();
    let targets = ranking["targets"].as_array().unwrap().iter();
    let mut paths: Vec<_> = targets
        .map(|target| target["path"].as_str().unwrap())
        .collect();
    paths.sort_unstable();
    assert_eq!(
        paths,
        ["native/src/lib.rs", "server/calc.go", "shop/calc.py"]
    );
}
