//! Where new tests go, and how they import.

use super::*;

const JEST: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
const MOCHA: (&str, &str) = ("package.json", r#"{"scripts": {"test": "mocha"}}"#);
const CODE: &str = "export const a = 1;\n";
const TEST: &str = "it('a', () => {});\n";

fn home(files: &[(&str, &str)], source: &str, topic: Option<&str>) -> crate::runner::TestHome {
    let project = Project::new(&[&[(source, CODE)], files].concat());
    project
        .runner()
        .test_home(&project.fixture.tree, source.into(), topic)
        .unwrap()
}

#[track_caller]
fn check(files: &[(&str, &str)], source: &str, path: &str, module: &str) {
    let home = home(files, source, None);
    assert_eq!((home.path.as_str(), home.module.as_str()), (path, module));
}

#[test]
fn a_new_file_is_placed_and_named_like_the_others() {
    let cases = [
        ("src/x/a.spec.ts", "src/y/b.spec.ts", "./b"),
        ("src/x/__tests__/a.ts", "src/y/__tests__/b.ts", "../b"),
        (
            "tests/unit/x/a.test.ts",
            "tests/unit/y/b.test.ts",
            "../../../src/y/b",
        ),
        ("test/test-a.ts", "test/test-b.ts", "../src/y/b"),
    ];
    for (old, new, module) in cases {
        check(
            &[JEST, ("src/x/a.ts", CODE), (old, TEST)],
            "src/y/b.ts",
            new,
            module,
        );
    }
}

#[test]
fn the_folder_of_one_features_tests_takes_no_others() {
    let files = [
        JEST,
        ("src/routes/users/create.ts", CODE),
        ("tests/users/create.test.ts", TEST),
    ];
    let path = "tests/guards/admin.test.ts";
    check(
        &files,
        "src/guards/admin.ts",
        path,
        "../../src/guards/admin",
    );
}

#[test]
fn a_module_keeps_its_own_file_and_leaves_a_namesakes_alone() {
    let files = [
        MOCHA,
        ("a/utils.js", CODE),
        (
            "test/utils.js",
            "require('../a/utils');\nit('a', () => {});",
        ),
    ];
    check(&files, "a/utils.js", "test/utils.js", "../a/utils");
    check(&files, "b/utils.js", "test/b-utils.js", "../b/utils");
    assert_eq!(
        home(&files, "a/utils.js", Some("rounds_up")).path,
        "test/utils-rounds-up.js"
    );
}

#[test]
fn the_first_test_goes_where_the_command_looks() {
    check(&[JEST], "src/a.js", "test/a.test.js", "../src/a");
    let mocha = (
        "package.json",
        r#"{"scripts": {"test": "mocha 'spec/**/*.spec.js'"}, "type": "module"}"#,
    );
    check(&[mocha], "lib/a.js", "spec/a.spec.js", "../lib/a.js");
    let vitest = (
        "vitest.config.ts",
        "export default { test: { include: ['src/**/*.spec.ts'] } }",
    );
    check(
        &[("package.json", "{}"), vitest],
        "src/x/a.ts",
        "src/x/a.spec.ts",
        "./a",
    );
    let jest = (
        "package.json",
        r#"{"jest": {"rootDir": "src", "testRegex": ".*\\.spec\\.ts$"}}"#,
    );
    check(&[jest], "src/a.ts", "src/a.spec.ts", "./a");
    let script = ("package.json", r#"{"scripts": {"test": "node test.js"}}"#);
    check(
        &[script, ("test.js", "require('./b');")],
        "a.js",
        "test.js",
        "./a.js",
    );
}

#[test]
fn imports_follow_the_other_tests() {
    let old =
        "import { expect } from \"chai\"\nimport { a } from \"../src/a.js\"\nit(\"a\", () => {})\n";
    let home = home(
        &[MOCHA, ("src/a.ts", CODE), ("test/a.test.ts", old)],
        "src/b.ts",
        None,
    );
    assert_eq!(home.framework.name, "mocha with chai's expect");
    assert_eq!(
        home.header,
        "import { expect } from \"chai\"\nimport { NAME } from \"../src/b.js\"\n"
    );
}

#[test]
fn a_sole_export_is_imported_whole() {
    let home = home(
        &[("a.js", "module.exports = function a() {};\n")],
        "a.js",
        None,
    );
    assert!(
        home.header.ends_with("const NAME = require('../a');\n"),
        "{}",
        home.header
    );
}
