//! Figures are of the project's own code, as the worktree has it, and nothing drops out in silence.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::reports::lines;
use crate::support::{Model, Repo, module, outcomes, shop, tool};

const FLOOR: &str = "tw-loop-floor.json";
const SCRIPT: &str = "exports.sign = function (n) {\n  if (n < 0) return -1;\n  return 1;\n};\n";
const TEST_CART: &str = "from shop.cart import cart\ndef test_it(): assert cart(1) == 2\n";
const NODE_TEST: &str =
    "const { test } = require('node:test');\nconst assert = require('node:assert');\n";

fn paths(list: &Value) -> Vec<&str> {
    let files = list.as_array().unwrap().iter();
    files.map(|file| file["path"].as_str().unwrap()).collect()
}

fn why_skipped<'a>(ranking: &'a Value, path: &str) -> &'a Value {
    let mut skipped = ranking["skipped"].as_array().unwrap().iter();
    &skipped.find(|file| file["path"] == path).unwrap()["reason"]
}

#[test]
fn a_web_application_is_measured_without_its_assets_migrations_and_vendored_code() {
    let repo = shop(&["cart"]);
    let revision = format!("\ndown_revision = None\n{}", module("upgrade", 2));
    let others = [
        ("shop/_vendor/six.py", &*module("six", 2), "vendored code"),
        ("shop/db/versions/users.py", &revision, "a migration"),
        ("shop/migrations/0001_a.py", &module("up", 2), "a migration"),
        ("staticfiles/admin/js/core.js", SCRIPT, "collected assets"),
        ("shop/static/menu.js", SCRIPT, "not in the coverage report"),
    ];
    for number in 0..9 {
        repo.write(&format!("staticfiles/admin/js/{number}.js"), SCRIPT);
    }
    repo.commit("Deploy", &others.map(|(path, text, _)| (path, text)));

    let measured = repo.run(&["coverage", "--json"]).ok();
    let measured = measured.says("not counted, as collected assets: staticfiles/");
    let own = "shop/__init__.py 0/0; shop/cart.py 0/3";
    assert_eq!(lines(&measured.json()), own);
    let ranking = repo.session(&["rank"]);
    assert_eq!(paths(&ranking["targets"]), ["shop/cart.py"]);
    for (path, _, reason) in others {
        assert_eq!(why_skipped(&ranking, path), reason);
    }
    let asked = repo.session(&["coverage", "shop/_vendor"]);
    assert_eq!(lines(&asked), "shop/_vendor/six.py 0/3");
}

#[test]
fn a_docs_site_that_is_not_installed_is_left_out() {
    let site = r#"{"name": "site", "dependencies": {"react": "19"}}"#;
    let repo = Repo::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("sign.js", SCRIPT),
        ("site/package.json", site),
        ("site/src/page.js", SCRIPT),
    ]);
    assert_eq!(lines(&repo.session(&["coverage"])), "sign.js 0/3");
    let ranking = repo.session(&["rank"]);
    assert_eq!(paths(&ranking["targets"]), ["sign.js"]);
    assert_eq!(why_skipped(&ranking, "site/src/page.js"), "a docs site");
}

#[test]
fn vendored_docs_are_no_spec() {
    let repo = shop(&["cart"]);
    let files = [
        ("README.md", "`cart(n)` is ours.\n"),
        ("shop/_vendor/other/README.md", "`cart(n)` is theirs.\n"),
    ];
    repo.commit("Docs", &files);
    repo.commit(
        "Plain",
        &[("shop/cart.py", "def cart(n):\n    return n * 2\n")],
    );
    let model = Model::new(|_| "Nothing to test.".into());
    repo.run(&model.args(&["--max-iterations", "1"]));
    let prompts = model
        .prompts()
        .into_iter()
        .map(|prompt| prompt.text)
        .collect::<String>();
    assert!(prompts.contains("is ours") && !prompts.contains("is theirs"));
}

#[test]
fn files_that_a_tool_reports_late_count_from_the_start() {
    let repo = shop(&["cart", "tax"]);
    // With no `source`, coverage.py reports only what was imported.
    let command = "python -m coverage run -m pytest && python -m coverage xml";
    let flags = ["--coverage-command", command, "shop/cart.py", "shop/tax.py"];
    let coverage = &repo.session(&flags)["coverage"];
    assert_eq!(coverage["before"]["lines"], json!([0, 6]));
    assert_eq!(coverage["after"]["lines"], json!([6, 6]));
    let page = repo.run(&["report", "--format", "html"]).ok();
    page.says("0.0%: baseline").says("50.0%: ");
}

#[test]
fn ratchet_counts_the_source_that_a_report_leaves_out() {
    let repo = shop(&["cart", "tax"]);
    let floor = r#"{"format": 1, "total": 100}"#;
    let files = [
        (FLOOR, floor),
        ("shop/names.py", "NAME = 1\n"),
        ("web/sign.js", SCRIPT),
    ];
    repo.commit("Floor", &files);
    repo.write("lcov.info", "SF:shop/cart.py\nDA:7,1\nend_of_record\n");
    let check = ["ratchet", "--json", "--coverage-report", "lcov.info"];
    let fallen = repo.run(&check).exits(1).says("platform: web/sign.js");
    assert_eq!(fallen.json()["unreported"], json!(["shop/tax.py"]));
    repo.commit("Exclude", &[("tw-loop.yaml", "exclude: [tax.py]\n")]);
    repo.run(&check).ok();
}

#[test]
fn ratchet_counts_a_package_whose_suite_cannot_run() {
    let repo = shop(&["cart"]);
    let files = [
        (FLOOR, r#"{"format": 1, "total": 100}"#),
        ("tests/test_cart.py", TEST_CART),
        ("web/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("web/sign.js", SCRIPT),
    ];
    repo.commit("Web", &files);
    let fallen = repo.run(&["ratchet", "--json"]).exits(1);
    assert_eq!(fallen.json()["unreported"], json!(["web/sign.js"]));
}

#[test]
fn ratchet_says_when_a_branch_lowers_the_floor() {
    let repo = shop(&["cart"]);
    let high = r#"{"format": 1, "total": 90, "paths": {"shop": 80}}"#;
    repo.commit("Floor", &[(FLOOR, high)]);
    repo.write("../lcov.info", "SF:shop/cart.py\nDA:7,1\nend_of_record\n");
    let lowered =
        || repo.session(&["ratchet", "--coverage-report", "../lcov.info"])["lowered"].take();
    assert_eq!(lowered(), json!([]));
    repo.git(&["checkout", "-qb", "topic"]);
    repo.commit("Lower", &[(FLOOR, r#"{"format": 1, "total": 50}"#)]);
    repo.commit("More", &[]);
    let expected = ["total from 90.00% to 50.00%", "shop from 80.00% to none"];
    assert_eq!(lowered(), json!(expected));
}

#[test]
fn a_report_from_before_an_edit_is_refused() {
    let repo = shop(&["cart"]);
    repo.write("../lcov.info", "SF:shop/cart.py\nDA:7,1\nend_of_record\n");
    let report = File::options()
        .write(true)
        .open(repo.root.join("../lcov.info"));
    let earlier = SystemTime::now() - Duration::from_secs(3600);
    report.unwrap().set_modified(earlier).unwrap();
    let read = || repo.run(&["coverage", "--coverage-report", "../lcov.info"]);
    read().ok().says("may be stale");
    repo.write("shop/cart.py", module("cart", 3));
    read().exits(3).says("shop/cart.py has changed");
    repo.commit("Triple", &[]);
    read().exits(3).says("shop/cart.py has changed");
}

#[test]
fn a_baseline_that_ran_nothing_is_none_of_the_package() {
    for settings in ["source_pkgs = shop", "source = renamed"] {
        let repo = shop(&["cart"]);
        repo.git(&["rm", "-rq", "tests"]);
        let settings = format!("[run]\n{settings}\n");
        repo.commit("No tests", &[(".coveragerc", &settings)]);
        let total = &repo.session(&["coverage"])["total"];
        assert_eq!(total["lines"], json!([0, 3]), "{settings}");
    }
}

#[test]
fn a_setting_that_coverage_rejects_is_named_and_the_others_apply() {
    let repo = shop(&["cart", "old"]);
    let own = "shop/__init__.py 0/0; shop/cart.py 3/3";
    for (more, named) in [
        ("  **/**/tests*", "`**/**/tests*`"),
        ("[report]\nomit = a/***/b", "`omit` in [report]"),
        ("[report]\nexclude_lines = (", "`exclude_lines` in [report]"),
        ("timid = perhaps", "`timid` in [run]"),
        ("plugins = not_installed", "`plugins` in [run]"),
        ("concurrency = none", "`concurrency` in [run]"),
    ] {
        let settings = format!("[run]\nomit = shop/old.py\n{more}\n");
        let files = [
            (".coveragerc", &*settings),
            ("tests/test_cart.py", TEST_CART),
        ];
        repo.commit("Settings", &files);
        let measured = repo.run(&["coverage", "--json"]).ok().says(named);
        assert_eq!(lines(&measured.json()), own, "{more}");
    }
    repo.commit("Garbage", &[(".coveragerc", "omit\n")]);
    let measured = repo.run(&["coverage", "--json"]).ok().says(".coveragerc");
    assert_eq!(lines(&measured.json()), format!("{own}; shop/old.py 0/3"));
}

#[test]
fn a_python_that_a_test_starts_with_its_own_path_loads_the_worktree() {
    let repo = shop(&["cart"]);
    let test = format!(
        "import os, subprocess, sys\n\
         def test_it():\n    \
         show = [sys.executable, '-c', 'import shop; print(shop.__file__)']\n    \
         seen = subprocess.check_output(show, env={{'PYTHONPATH': {:?}}}, cwd='/', text=True)\n    \
         assert seen.startswith(os.getcwd())\n    \
         assert subprocess.check_output(['/usr/bin/env'], env={{'A': '1'}}) == b'A=1\\n'\n",
        repo.root
    );
    repo.commit("Test", &[("tests/test_child.py", &test)]);
    repo.run(&["coverage"]).ok();
}

#[test]
fn a_file_that_the_suite_runs_from_the_checkout_is_named() {
    let repo = shop(&["cart", "tax"]);
    let path = repo.root.join("shop/tax.py");
    for run in [
        format!("subprocess.check_call([sys.executable, {path:?}])"),
        format!("SourceFileLoader('tax', {path:?}).get_code('tax')"),
    ] {
        let imports = "import subprocess, sys\nfrom importlib.machinery import SourceFileLoader";
        let test = format!("{imports}\n{TEST_CART}def test_tax(): {run}\n");
        repo.commit("Test", &[("tests/test_cart.py", &test)]);
        let refused = repo.run(&["coverage"]).exits(3);
        refused.says("runs shop/tax.py from your checkout");
    }
}

/// `test` can use `root`, which an installed package has found from its own real path.
fn with_root_finder(runner: &str, dependencies: &str, test: &str) -> Repo {
    let manifest = json!({"scripts": {"test": runner}, "devDependencies": {"root": "1"}});
    let test = format!("const root = require('root');\n{test}\n");
    Repo::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", &manifest.to_string()),
        ("sign.js", SCRIPT),
        ("test/sign.test.js", &test),
        (
            "node_modules/root/package.json",
            &format!(r#"{{"dependencies": {{{dependencies}}}}}"#),
        ),
        (
            "node_modules/root/index.js",
            "module.exports = require('path').join(__dirname, '../..');\n",
        ),
    ])
}

#[test]
fn a_package_that_finds_the_root_from_its_own_place_finds_the_worktree() {
    let jest = "test('sign', () => expect(require(root + '/sign').sign(1)).toBe(1));";
    let node =
        format!("{NODE_TEST}test('sign', () => assert.equal(require(root + '/sign').sign(1), 1));");
    let imported = node.replace("() =>", "async () =>");
    let imported = imported.replace(
        "require(root + '/sign')",
        "(await import(root + '/sign.js'))",
    );
    // One with dependencies of its own stays where it is, and only `require` is led back.
    let needy = r#""other": "1""#;
    for (runner, dependencies, test, refusal) in [
        ("jest", "", jest, None),
        ("node --test", "", &imported, None),
        ("node --test", needy, &node, None),
        (
            "node --test",
            needy,
            &imported,
            Some("sign.js from your checkout"),
        ),
        ("jest", needy, jest, Some("passes with sign.js broken")),
    ] {
        let repo = with_root_finder(runner, dependencies, test);
        let (jest, link) = (
            tool("javascript/jest/node_modules/jest"),
            "node_modules/jest",
        );
        std::os::unix::fs::symlink(jest, repo.root.join(link)).unwrap();
        let ran = repo.run(&["coverage", "--json"]);
        match refusal {
            None => assert_eq!(ran.ok().json()["total"]["lines"], json!([3, 3]), "{test}"),
            Some(words) => _ = ran.exits(3).says(words),
        }
    }
}

#[test]
fn a_module_that_imports_through_an_alias_gets_a_test() {
    let manifest = json!({
        "scripts": {"test": "mocha --require ./node_modules/an-alias/register.js"},
        "devDependencies": {"an-alias": "1"},
    });
    let register = "const Module = require('module');\nconst resolve = Module._resolveFilename;\n\
        const root = require('path').join(__dirname, '../..');\n\
        Module._resolveFilename = (name, ...rest) => resolve(name.replace('@app', root), ...rest);\n";
    let sign = format!(
        "const {{ ZERO }} = require('@app/zero');\n{}",
        SCRIPT.replace('0', "ZERO")
    );
    let test = "const assert = require('node:assert');\nconst { sign } = require('@app/sign');\n\n\
        it('is one', () => {\n  assert.equal(sign(5), 1);\n});\n";
    let repo = Repo::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", &manifest.to_string()),
        ("zero.js", "exports.ZERO = 0;\n"),
        ("sign.js", &sign),
        ("test/sign.test.js", test),
        ("node_modules/an-alias/package.json", "{}"),
        ("node_modules/an-alias/register.js", register),
    ]);
    let mocha = tool("javascript/mocha/node_modules/mocha");
    std::os::unix::fs::symlink(mocha, repo.root.join("node_modules/mocha")).unwrap();
    let session = repo.session(&["sign.js", "--max-iterations", "1"]);
    assert_eq!(outcomes(&session), ["kept"], "{session}");
}

#[test]
fn doctests_that_a_package_of_unittests_loads_are_part_of_the_suite() {
    let hook = "import doctest, os\n\
        def load_tests(loader, tests, pattern):\n    \
        tests.addTests(loader.discover(os.path.dirname(__file__), pattern))\n    \
        tests.addTests(doctest.DocTestSuite('cart'))\n    return tests\n";
    let test = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): self.assertEqual(1 + 1, 2)\n";
    let repo = Repo::new(&[
        ("cart.py", &module("cart", 3)),
        ("tests/__init__.py", hook),
        ("tests/test_a.py", test),
    ]);
    let refused = repo.run(&["coverage"]).exits(3);
    refused.says("1 of 2 tests fail").says("cart.cart");
}
