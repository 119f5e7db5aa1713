//! Each framework, really run: outcomes, selection and coverage.

use super::*;
use crate::runner::{Problem, Status};

const SOURCE: &str = "\
function sign(x) {
  // é, which is two bytes and one unit
  if (x > 0) {
    return 1;
  }
  return x < 0 ? -1 : 0;
}
function crash(x) {
  return x.missing.field;
}
function insist() {
  assert(false);
}
async function refuse() {
  throw new RangeError('no');
}
";

/// Tests that end in every way, in the words that all four frameworks share.
const OUTCOMES: &str = "
describe('ends', () => {
  it('passes', () => { assert.strictEqual(sign(2), 1); });
  it('is wrong', () => { assert.strictEqual(sign(2), 5); });
  it('misses an error', () => { assert.throws(() => sign(2), TypeError); });
  it('misses a rejection', async () => { await assert.rejects(async () => sign(2)); });
  it('crashes', () => { crash({}); });
  it('is rejected', async () => { await refuse(); });
  it('trips the source', () => { insist(); });
  it('only watches', () => { assert.doesNotThrow(() => crash({})); });
  it('has a typo', () => { sgin(2); });
  it.skip('is skipped', () => {});
});
describe('hooked', () => {
  beforeEach(() => { assert.strictEqual(1, 2); });
  it('never starts', () => {});
});
";
const OUTCOME_STATUSES: &str = "Raised ends/crashes; Errored ends/has a typo; Raised ends/is rejected; \
    Skipped ends/is skipped; Failed ends/is wrong; Failed ends/misses a rejection; \
    Failed ends/misses an error; Raised ends/only watches; Passed ends/passes; \
    Raised ends/trips the source; Errored hooked/never starts";

const EXPECTATIONS: &str = "
it('is wrong', () => { expect(sign(2)).toBe(5); });
it('misses an error', () => { expect(() => sign(2)).toThrow(); });
it('misses a rejection', async () => { await expect(Promise.resolve(1)).rejects.toThrow(); });
it('is rejected', async () => { await expect(refuse()).resolves.toBe(1); });
it('only watches', () => { expect(() => crash({})).not.toThrow(); });
it.each([[1], [2]])('signs %i', (x) => { expect(sign(x)).toBe(1); });
";
const EXPECTATION_STATUSES: &str = "Raised is rejected; Failed is wrong; Failed misses a rejection; \
    Failed misses an error; Raised only watches; Passed signs %i; Passed signs %i";

const SELECTABLE: &str = r"
describe(sign.name, () => {
  it('isn\'t (a+b) [0]?', () => { assert.strictEqual(sign(2), 1); });
  it('isn\'t (a+b) [0]? either', () => { assert.strictEqual(sign(-2), -1); });
  for (const x of [1, 2]) it(`takes ${x}`, () => {});
});
";

struct Setting {
    tools: &'static str,
    manifest: &'static str,
    /// The first line of a test file.
    framework: &'static str,
    esm: bool,
}

impl Setting {
    fn test_file(&self, tests: &str) -> String {
        let names = "{ sign, crash, insist, refuse }";
        let imports = match self.esm {
            true => {
                format!("import assert from 'node:assert';\nimport {names} from '../src/calc.js';")
            }
            false => format!(
                "const assert = require('assert');\nconst {names} = require('../src/calc');"
            ),
        };
        format!("{}\n{imports}\n{tests}", self.framework)
    }

    fn project(&self, more: &[(&str, &str)]) -> Project {
        let source = SOURCE.to_owned()
            + match self.esm {
                true => {
                    "import assert from 'node:assert';\nexport { sign, crash, insist, refuse };\n"
                }
                false => {
                    "const assert = require('assert');\nmodule.exports = { sign, crash, insist, refuse };\n"
                }
            };
        let files = [
            ("package.json", self.manifest),
            ("src/calc.js", &source.replace('\n', "\r\n")),
            (
                "src/unused.js",
                "function unused(x) {\n  return x ? 1 : 2;\n}\n",
            ),
            ("test/outcomes.test.js", &self.test_file(OUTCOMES)),
            ("test/selectable.test.js", &self.test_file(SELECTABLE)),
        ];
        Project::installed(self.tools, &[&files, more].concat())
    }

    /// What must hold for every framework.
    fn check(&self, project: &Project) {
        let suite = project.run(Selection::Suite, true);
        let mut outcomes = suite.clone();
        outcomes
            .results
            .retain(|it| it.id.file == "test/outcomes.test.js");
        assert_eq!(statuses(&outcomes), OUTCOME_STATUSES, "{suite:#?}");
        assert_eq!(suite.problems, []);
        let crash = suite
            .results
            .iter()
            .find(|it| it.id.name.concat() == "endscrashes")
            .unwrap();
        assert!(
            crash.message.starts_with("TypeError: Cannot read prop"),
            "{}",
            crash.message
        );
        assert_eq!(missed(&suite, "src/calc.js"), (vec![], vec![6]));
        assert_eq!(missed(&suite, "src/unused.js"), (vec![2], vec![2, 2]));
        assert_eq!(suite.coverage.as_ref().unwrap().files.len(), 2);

        let asked = [
            id(
                "test/selectable.test.js",
                &["sign.name", r"isn\'t (a+b) [0]?"],
            ),
            id("test/selectable.test.js", &["sign.name", "takes ${x}"]),
            id("test/selectable.test.js", &["is not there"]),
        ];
        let request = RunRequest::new(Selection::Tests(&asked), Duration::from_secs(120));
        let request = RunRequest {
            coverage: true,
            variation: 2,
            ..request
        };
        let alone = project
            .runner()
            .run(&project.fixture.tree, &request)
            .unwrap();
        let ran = alone
            .results
            .iter()
            .map(|it| (&it.id, it.status))
            .sorted_by_key(|it| it.0);
        let expected = [0, 1, 1].map(|index| (&asked[index], Status::Passed));
        assert_eq!(ran.collect_vec(), expected, "{alone:#?}");
        assert_eq!(
            missed(&alone, "src/calc.js"),
            (vec![6, 9, 12, 15], vec![3, 6, 6])
        );
        let branches = |run: Run| {
            run.coverage
                .unwrap()
                .files
                .pop_first()
                .unwrap()
                .1
                .branches
                .unwrap()
                .into_keys()
        };
        assert!(branches(alone).eq(branches(suite)));

        let file = ["test/new.test.js".into()];
        project.write(
            "test/new.test.js",
            &self.test_file("it('is cut off', () => {"),
        );
        let broken = project.run(Selection::Files(&file), false);
        let is_build = matches!(&broken.problems[..], [Problem::Build { file: Some(it), .. }] if *it == file[0]);
        assert!(is_build && broken.results.is_empty(), "{broken:#?}");

        project.write(
            "test/new.test.js",
            &self.test_file("it('exits', () => { process.exit(0); });"),
        );
        let exited = project.run(Selection::Files(&file), false);
        assert!(
            exited.results.iter().all(|it| it.status != Status::Passed),
            "{exited:#?}"
        );
    }

    fn check_expectations(&self, project: &Project) {
        project.write("test/new.test.js", &self.test_file(EXPECTATIONS));
        let run = project.run(Selection::Files(&["test/new.test.js".into()]), false);
        assert_eq!(statuses(&run), EXPECTATION_STATUSES, "{run:#?}");
    }
}

#[test]
fn ava() {
    let setting = Setting {
        tools: "ava",
        manifest: r#"{"type": "module", "scripts": {"test": "xo && ava"}}"#,
        framework: "import test from 'ava';",
        esm: true,
    };
    let outcomes = setting.test_file(
        "test('passes', t => { t.is(sign(2), 1); });
test('is wrong', t => { t.deepEqual([sign(2)], [5]); });
test('misses an error', t => { t.throws(() => sign(2)); });
test('crashes', t => { t.is(crash({}), 1); });
test('is rejected', async t => { t.is(await refuse(), 1); });
test('only watches', t => { t.notThrows(() => crash({})); });
test('has a typo', t => { sgin(2); });
test.skip('is skipped', t => {});
for (const x of [1, 2]) test(`takes ${x}`, t => { t.is(sign(x), 1); });",
    );
    let hooked =
        setting.test_file("test.beforeEach(t => { t.fail(); });\ntest('never starts', t => {});");
    let project = setting.project(&[
        ("test/outcomes.test.js", &outcomes),
        (
            "test/deep/outcomes.test.js",
            &hooked.replace("../", "../../"),
        ),
        (
            "test/selectable.test.js",
            &setting.test_file("test('is cut off', t => {"),
        ),
    ]);
    let suite = project.run(Selection::Suite, true);
    assert_eq!(
        statuses(&suite),
        "Errored never starts; Raised crashes; Errored has a typo; Raised is rejected; Skipped is skipped; \
         Failed is wrong; Failed misses an error; Raised only watches; Passed passes; \
         Passed takes ${x}; Passed takes ${x}",
        "{suite:#?}"
    );
    let is_build = matches!(&suite.problems[..], [Problem::Build { file: Some(it), .. }] if it == "test/selectable.test.js");
    assert!(is_build, "{suite:#?}");

    let asked = [id("test/outcomes.test.js", &["takes ${x}"])];
    let alone = project.run(Selection::Tests(&asked), true);
    assert_eq!(statuses(&alone), "Passed takes ${x}; Passed takes ${x}");
    assert_eq!(missed(&alone, "src/calc.js").0, [6, 9, 12, 15]);
}

#[test]
fn node_test() {
    let setting = Setting {
        tools: "managers",
        manifest: r#"{"type": "module", "scripts": {"test": "c8 --100 node --test test/*.test.js"}}"#,
        framework: "import { describe, it, beforeEach } from 'node:test';",
        esm: true,
    };
    let project = setting.project(&[]);
    setting.check(&project);

    project.write(
        "test/new.test.js",
        &setting.test_file("it('a', async (t) => { await t.test('b', () => assert.ok(false)); });"),
    );
    let run = project.run(Selection::Tests(&[id("test/new.test.js", &["a"])]), false);
    assert_eq!(statuses(&run), "Failed a", "{run:#?}");
    assert_eq!(run.results[0].case.as_deref(), Some("b"));

    project.write(
        "test/new.test.js",
        &setting.test_file("it('a', () => { for (;;); });"),
    );
    let file = ["test/new.test.js".into()];
    let request = RunRequest::new(Selection::Files(&file), Duration::from_secs(1));
    let run = project
        .runner()
        .run(&project.fixture.tree, &request)
        .unwrap();
    assert_eq!(run.problems, [Problem::TimedOut]);
}

#[test]
fn mocha() {
    let setting = Setting {
        tools: "mocha",
        manifest: r#"{"scripts": {"test": "nyc mocha --bail -R dot"}}"#,
        framework: "",
        esm: false,
    };
    let config = (".mocharc.yml", "spec: test/**/*.js\n");
    let project = setting.project(&[
        config,
        ("test/setup.js", "global.expect = require('chai').expect;\n"),
    ]);
    setting.check(&project);

    let chai = "it('a', () => { expect(sign(2)).to.equal(5); });\nit('b', () => { expect(() => sign(2)).to.throw(); });";
    project.write("test/new.test.js", &setting.test_file(chai));
    project.write("test/outcomes.test.js", "it('does not load', () => {");
    let run = project.run(Selection::Files(&["test/new.test.js".into()]), false);
    assert_eq!(statuses(&run), "Failed a; Failed b", "{run:#?}");
}

#[test]
fn jest() {
    let setting = Setting {
        tools: "jest",
        manifest: r#"{"scripts": {"test": "jest --watchAll --coverage --maxWorkers 1"},
            "jest": {"coverageThreshold": {"global": {"lines": 100}}, "bail": true}}"#,
        framework: "",
        esm: false,
    };
    let project = setting.project(&[]);
    setting.check(&project);
    setting.check_expectations(&project);
}

#[test]
fn vitest() {
    let setting = Setting {
        tools: "vitest",
        manifest: r#"{"type": "module", "scripts": {"test": "vitest"}}"#,
        framework: "import { describe, it, beforeEach, expect } from 'vitest';",
        esm: true,
    };
    let config =
        "export default { test: { bail: 1, coverage: { thresholds: { lines: 100 } } } };\n";
    let project = setting.project(&[("vitest.config.js", config)]);
    setting.check(&project);
    setting.check_expectations(&project);
}

#[test]
fn vitest_runs_on_a_vite_that_loads_nothing_from_outside_the_project() {
    let files = [
        ("package.json", r#"{"scripts": {"test": "vitest"}}"#),
        ("a.js", "export const one = () => 1;"),
        (
            "a.test.js",
            "import { it } from 'vitest';\nit('a', () => {});",
        ),
    ];
    let run = Project::installed("strict-vite", &files).run(Selection::Suite, false);
    assert_eq!(statuses(&run), "Passed a");
}

#[test]
fn vitest_takes_a_missing_provider_from_the_cache() {
    let test = "import { it } from 'vitest';\nimport { f } from './a.js';\nit('a', () => f(1));";
    let mut project = Project::new(&[
        ("package.json", r#"{"scripts": {"test": "vitest"}}"#),
        ("a.js", "export const f = (x) =>\n  x ? 1 : 2;\n"),
        ("a.test.js", test),
    ]);
    project.link(
        tool("javascript/bare-vitest/node_modules").as_str(),
        "node_modules",
    );
    let error = project.packages[0]
        .runner
        .prepare(&project.fixture.tree)
        .unwrap_err();
    assert_eq!(
        error.hint.unwrap(),
        "run `npm install -D @vitest/coverage-v8@4.1.12`"
    );

    let cached = project
        .fixture
        .tree
        .cache()
        .join("tools/node/vitest-coverage-v8-4.1.12");
    project.link(tool("javascript/provider").as_str(), cached.as_str());
    project.prepare();
    assert_eq!(
        missed(&project.run(Selection::Suite, true), "a.js"),
        (vec![], vec![2])
    );
}

const TYPED: &str = "\
export interface Line { quantity: number }

export function sign(line: Line): number {
  if (line.quantity > 0) {
    return 1;
  }
  return line.quantity < 0 ? -1 : 0;
}
";
const TYPED_TEST: &str = "\
import { sign } from '../src/calc';
it('signs', () => { if (sign({ quantity: 2 }) !== 1) throw new Error('wrong'); });
it('crashes', () => { sign(null as any); });
";

fn check_typescript(tools: &str, manifest: &str, framework: &str) -> Project {
    let tsconfig = r#"{"compilerOptions": {"outDir": "dist", "sourceMap": true, "skipLibCheck": true,
        "module": "commonjs", "target": "es2020", "types": ["jest", "node"]}}"#;
    let test = format!("{framework}{TYPED_TEST}");
    let files = [
        ("package.json", manifest),
        ("tsconfig.json", tsconfig),
        ("src/calc.ts", TYPED),
        ("test/calc.test.ts", &test),
    ];
    let project = Project::installed(tools, &files);
    let run = project.run(Selection::Suite, true);
    assert_eq!(statuses(&run), "Raised crashes; Passed signs", "{run:#?}");
    assert!(
        run.results
            .iter()
            .all(|it| it.id.file == "test/calc.test.ts")
    );
    assert_eq!(missed(&run, "src/calc.ts").0, [7]);
    project
}

#[test]
fn typescript_through_tsx_is_measured_in_its_own_lines() {
    check_typescript(
        "mocha",
        r#"{"scripts": {"test": "mocha -r tsx/cjs 'test/**/*.ts'"}}"#,
        "",
    );
    let manifest = r#"{"type": "module", "scripts": {"test": "tsx --test test/*.ts"}}"#;
    check_typescript("mocha", manifest, "import { it } from 'node:test';\n");
}

#[test]
fn a_type_error_under_ts_jest_is_a_build_problem() {
    let project = check_typescript("jest", r#"{"jest": {"preset": "ts-jest"}}"#, "");
    project.write("src/calc.ts", &TYPED.replace("return 1", "return '1'"));
    let run = project.run(
        Selection::Tests(&[id("test/calc.test.ts", &["signs"])]),
        false,
    );
    assert!(
        matches!(&run.problems[..], [Problem::Build { message, .. }] if message.contains("TS2322")),
        "{run:#?}"
    );
}

#[test]
fn compiled_tests_are_built_again_for_each_run() {
    let manifest =
        r#"{"scripts": {"pretest": "eslint . && tsc", "test": "node --test dist/test/"}}"#;
    let project = check_typescript("jest", manifest, "import { it } from 'node:test';\n");
    project.write("src/calc.ts", &TYPED.replace("return 1", "return 2"));
    let run = project.run(
        Selection::Tests(&[id("test/calc.test.ts", &["signs"])]),
        false,
    );
    assert_eq!(statuses(&run), "Errored signs", "{run:#?}");
}

#[test]
fn a_bare_folder_with_no_tests_is_measured_at_nothing() {
    let mut project = Project::new(&[(
        "calc.js",
        "\u{feff}exports.half = (x) =>\n  x > 0 && x / 2;\n",
    )]);
    project.prepare();
    let run = project.run(Selection::Suite, true);
    assert_eq!((run.results.len(), run.problems.len()), (0, 0));
    assert_eq!(missed(&run, "calc.js"), (vec![1, 2], vec![2, 2]));

    let home = project
        .runner()
        .test_home(&project.fixture.tree, "calc.js".into(), None)
        .unwrap();
    let test =
        home.header.replace("NAME", "half") + "test('a', () => assert.equal(half(0), false));";
    project.write(home.path.as_str(), &test);
    let run = project.run(Selection::Suite, true);
    assert_eq!(statuses(&run), "Passed a", "{run:#?}");
    assert_eq!(missed(&run, "calc.js"), (vec![], vec![2]));
}
