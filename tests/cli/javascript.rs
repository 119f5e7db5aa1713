//! JavaScript workspaces, as npm, pnpm and yarn really lay them out.

use crate::reports::lines;
use crate::support::{Model, Ran, Repo, fenced, tool};

const HEADER: &str =
    "const { test } = require('node:test');\nconst assert = require('node:assert');\n";

/// `app` imports `core`, and both keep their code in `src/index.js`.
fn workspace(install: &[&str], version: &str) -> Repo {
    let manifest = |name: &str, more: &str| {
        format!(
            r#"{{"name": "@shop/{name}", "version": "1.0.0", "main": "src/index.js", "scripts": {{"test": "node --test"}}{more}}}"#
        )
    };
    let repo = Repo::new(&[
        (".gitignore", "node_modules/\n"),
        (
            "package.json",
            r#"{"private": true, "workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}"#,
        ),
        ("packages/core/package.json", &manifest("core", "")),
        (
            "packages/core/src/index.js",
            "exports.twice = function (n) {\n  return n * 2;\n};\n",
        ),
        (
            "packages/app/package.json",
            &manifest(
                "app",
                &format!(r#", "dependencies": {{"@shop/core": "{version}"}}"#),
            ),
        ),
        (
            "packages/app/src/index.js",
            "const { twice } = require('@shop/core');\n\nexports.price = function (n) {\n  return twice(n) + 1;\n};\n",
        ),
        (
            "packages/app/test/links.test.js",
            &format!(
                "{HEADER}test('core is this copy', () => assert.ok(require.resolve('@shop/core').startsWith(require('path').resolve('..'))));\n"
            ),
        ),
    ]);
    let program = match install[0] {
        "npm" => "npm".into(),
        manager => tool(&format!("javascript/managers/node_modules/.bin/{manager}")),
    };
    if install[0] == "pnpm" {
        repo.write("pnpm-workspace.yaml", "packages:\n  - packages/*\n");
    }
    let mut command = repo.program(program);
    let command = command
        .args(&install[1..])
        .env("XDG_DATA_HOME", repo.temp.path())
        .env("XDG_CACHE_HOME", repo.temp.path());
    Ran::from(command.output().unwrap()).ok();
    repo.commit("Install", &[]);
    repo
}

/// A session from `folder` must put the test in `app`, and credit only `app` with it.
fn check(repo: &Repo, manager: &str, folder: &str, target: &str) {
    repo.run(&["doctor"]).says(&format!("{manager} test"));
    assert_eq!(
        lines(&repo.run(&["coverage", "--json"]).ok().json()),
        "packages/app/src/index.js 0/3; packages/core/src/index.js 0/2"
    );
    let test = format!(
        "{HEADER}const {{ price }} = require('../src/index');\n\ntest('price', () => {{\n  assert.equal(price(3), 7);\n}});\n"
    );
    let model = Model::new(move |_| fenced(&test));
    let mut command = repo.command(&model.args(&[target, "--json", "--max-iterations", "1"]));
    let session = Ran::from(
        command
            .current_dir(repo.root.join(folder))
            .output()
            .unwrap(),
    )
    .ok()
    .json();
    assert_eq!(session["targets"][0]["path"], "packages/app/src/index.js");
    assert_eq!(session["targets"][0]["after"]["lines"][0], 3, "{session:#}");
    let changed = repo.git(&[
        "diff",
        "--name-only",
        "main",
        session["branch"].as_str().unwrap(),
    ]);
    assert_eq!(changed, "packages/app/test/index.test.js");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn npm_workspaces_from_the_root_and_from_inside() {
    let repo = workspace(&["npm", "install", "--offline", "--no-audit"], "*");
    check(&repo, "npm", "", "packages/app");
    check(&repo, "npm", "packages/app", "src");
}

#[test]
fn pnpm_workspaces() {
    check(
        &workspace(&["pnpm", "install", "--offline"], "workspace:*"),
        "pnpm",
        "packages/app",
        ".",
    );
}

#[test]
fn yarn_workspaces() {
    check(
        &workspace(&["yarn", "install", "--offline"], "1.0.0"),
        "yarn",
        "",
        "packages/app/src/index.js",
    );
}
