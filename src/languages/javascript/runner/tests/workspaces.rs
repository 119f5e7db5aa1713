//! Several packages in one repository, and the dependencies that they borrow.

use super::*;

const CODE: &str = "exports.a = 1;\n";

#[track_caller]
fn check(files: &[(&str, &str)], expected: &str) {
    let describe = |package: &Package| {
        let description = package.runner.describe();
        format!(
            "./{} {} `{}`",
            package.root, description.runner, description.command
        )
    };
    assert_eq!(
        Project::new(files).packages.iter().map(describe).join("; "),
        expected
    );
}

#[test]
fn each_package_has_its_own_runner() {
    let files = [
        ("package.json", r#"{"scripts": {"test": "pnpm -r test"}}"#),
        ("pnpm-workspace.yaml", ""),
        ("eslint.config.js", CODE),
        (
            "a/package.json",
            r#"{"name": "a", "scripts": {"test": "vitest"}}"#,
        ),
        ("a/index.js", CODE),
        (
            "b/package.json",
            r#"{"name": "b", "devDependencies": {"mocha": "*"}}"#,
        ),
        ("b/index.js", CODE),
        ("c/package.json", r#"{"name": "c"}"#),
        ("c/index.js", CODE),
        (
            "examples/d/package.json",
            r#"{"scripts": {"test": "jest"}}"#,
        ),
        ("examples/d/index.js", CODE),
    ];
    check(
        &files,
        "./a vitest `pnpm test`; ./b mocha `npx mocha`; ./c node:test `node --test`",
    );
}

#[test]
fn a_roots_runner_serves_packages_without_one() {
    let root = (
        "package.json",
        r#"{"scripts": {"test": "jest"}, "packageManager": "yarn@1.22.22"}"#,
    );
    check(
        &[
            root,
            ("a/package.json", r#"{"name": "a"}"#),
            ("a/index.js", CODE),
        ],
        "./ jest `yarn test`",
    );
}

#[test]
fn scripts_in_another_languages_project_are_no_package() {
    check(&[("a.py", ""), ("b.py", ""), ("static/menu.js", CODE)], "");
    check(
        &[
            ("package.json", "{}"),
            ("static/menu.js", "window.menu = 1;"),
        ],
        "",
    );
}

#[test]
fn a_runner_that_is_not_installed_names_the_command() {
    let manifest = r#"{"scripts": {"test": "react-scripts test"}}"#;
    let mut project = Project::new(&[
        ("package.json", manifest),
        ("yarn.lock", ""),
        ("a.js", CODE),
    ]);
    let error = project.packages[0]
        .runner
        .prepare(&project.fixture.tree)
        .unwrap_err();
    assert_eq!(error.message, "react-scripts is not installed");
    assert!(error.hint.unwrap().starts_with("run `yarn install`"));
}

#[test]
fn siblings_come_from_the_worktree_and_dependencies_from_the_checkout() {
    let test = "
        const assert = require('assert');
        require('node:test')('links', () => {
          require('fs').mkdirSync('../node_modules/.cache/new', { recursive: true });
          assert.deepEqual([require('@shop/b'), require('dep'), require('built')], ['edited', 'nested', 'built']);
        });";
    let mut project = Project::new(&[
        ("package.json", r#"{"workspaces": ["*"]}"#),
        ("node_modules/dep/index.js", "module.exports = 'hoisted';"),
        ("node_modules/.cache/old", ""),
        ("a/package.json", r#"{"name": "a"}"#),
        ("a/index.js", CODE),
        ("a/test/a.js", test),
        ("a/node_modules/dep/index.js", "module.exports = 'nested';"),
        ("b/package.json", r#"{"name": "@shop/b"}"#),
        ("b/index.js", "module.exports = 'committed';"),
        (
            "built/package.json",
            r#"{"name": "built", "main": "dist/index.js"}"#,
        ),
        ("built/dist/index.js", "module.exports = 'built';"),
    ]);
    project.link("../../b", "node_modules/@shop/b");
    project.link("../built", "node_modules/built");
    project.prepare();
    project.write("b/index.js", "module.exports = 'edited';");
    let run = project.run(Selection::Suite, false);
    assert_eq!(statuses(&run), "Passed links", "{run:#?}");
    assert!(
        !project
            .fixture
            .repo
            .root
            .join("node_modules/.cache/new")
            .exists()
    );
}
