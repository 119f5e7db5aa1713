//! Modules that load only inside their project's runner.

use super::*;

const FINE: &str = "
import { RATE } from '@/rates';

export function fine(days) {
  if (days <= 0) {
    return 0;
  }
  return days * RATE * globalThis.SURCHARGE;
}
";

fn explored(tools: &str, files: &[(&str, &str)]) -> String {
    let modules = format!("javascript/{tools}/node_modules");
    let project = Project::with_tools(files, ("node_modules", &modules));
    let proposal = project.propose(1);
    assert!(proposal.deferrals.is_empty(), "{:?}", proposal.deferrals);
    assert_eq!(project.run(&proposal.candidates), (vec![], vec![]));
    assert_eq!(project.trial.fixture.tree.changes().unwrap().len(), 0);
    code(&proposal.candidates)
}

#[test]
fn vitest_lends_its_aliases_and_set_up() {
    let config = "export default { resolve: { alias: { '@': new URL('src', import.meta.url).pathname } }, \
                  test: { setupFiles: ['./test/setup.js'] } };";
    let old = "import { test } from 'vitest';\nimport { fine } from '@/fine';\ntest('loads', () => { fine(0); });\n";
    let code = explored(
        "vitest",
        &[
            ("src/fine.js", FINE),
            ("src/rates.js", "export const RATE = 20;"),
            ("test/setup.js", "globalThis.SURCHARGE = 2;"),
            ("test/fine.test.js", old),
            ("vitest.config.js", config),
            (
                "package.json",
                r#"{"type": "module", "scripts": {"test": "vitest"}}"#,
            ),
        ],
    );
    assert_holds(&code, &["from '@/fine'", "expect(fine(10)).toBe(400)"], &[]);
}

#[test]
fn jest_lends_its_aliases_and_set_up() {
    let manifest = r#"{"scripts": {"test": "jest --clearCache && jest"},
        "jest": {"moduleNameMapper": {"^@/(.*)": "<rootDir>/src/$1"}, "setupFiles": ["./test/setup.js"]}}"#;
    let source = FINE
        .replace(
            "import { RATE } from '@/rates'",
            "const { RATE } = require('@/rates')",
        )
        .replace("export function fine", "exports.fine = function fine");
    let code = explored(
        "jest",
        &[
            ("src/fine.js", &source),
            ("src/rates.js", "exports.RATE = 20;"),
            ("test/setup.js", "globalThis.SURCHARGE = 2;"),
            ("package.json", manifest),
        ],
    );
    assert_holds(&code, &["expect(fine(1)).toBe(40)"], &[]);
}

#[test]
fn mocha_and_ava_lend_their_set_up() {
    let source = "const { rate } = settings;\nexports.fine = function fine(days) {\n  if (days < 0) {\n    \
                  throw new RangeError('days must not be negative');\n  }\n  return days * rate;\n};\n";
    let mocha = r#"{"scripts": {"test": "mocha --require ./test/_setup.js"}}"#;
    let ava = r#"{"scripts": {"test": "ava"}, "ava": {"require": ["./test/_setup.js"]}}"#;
    for (tools, manifest, check) in [
        ("mocha", mocha, "assert.throws(() => fine(-1), RangeError)"),
        (
            "ava",
            ava,
            "t.throws(() => fine(-1), { instanceOf: RangeError })",
        ),
    ] {
        let set_up = ("test/_setup.js", "globalThis.settings = { rate: 20 };");
        let code = explored(
            tools,
            &[("fine.js", source), set_up, ("package.json", manifest)],
        );
        assert_holds(&code, &[check], &[]);
    }
}

#[test]
fn a_module_that_exits_as_it_loads_gives_its_last_words() {
    let source = "if (!process.env.SHOP_KEY) {\n  console.error('SHOP_KEY is not set');\n  process.exit(1);\n}\n\
                  exports.twice = (n) => n * 2;\n";
    let proposal = Project::new(&[("shop.js", source), PACKAGE]).propose(1);
    assert_eq!(
        proposal.deferrals[0].reason,
        "its module cannot be loaded: it calls process.exit(1) after printing \"SHOP_KEY is not set\""
    );
}
