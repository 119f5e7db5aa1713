//! The project's own Prettier, ESLint and `tsc`.

use super::*;

#[test]
fn prettier_runs_only_where_it_is_configured() {
    let files = [
        ("package.json", "{}"),
        ("a.js", "exports.a = 1;"),
        ("neat/.prettierrc", "semi: false\n"),
    ];
    let project = Project::installed("mocha", &files);
    let format = |path: &str| {
        project
            .runner()
            .format(&project.fixture.tree, path.into(), "f( 1 );")
            .unwrap()
    };
    assert_eq!(format("neat/a.test.js").as_deref(), Some("f(1)\n"));
    assert_eq!(format("a.test.js"), None);
}

#[test]
fn eslint_fixes_what_it_can_and_it_and_tsc_say_what_is_left() {
    let rules = "module.exports = [{ files: ['**/*.ts'], rules: { 'no-var': 'error', eqeqeq: 'error', 'no-console': 'warn' } }];";
    let settings = r#"{"compilerOptions": {"rootDir": "src", "lib": ["es5"], "types": []}}"#;
    let files = [
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("eslint.config.js", rules),
        ("tsconfig.json", settings),
        ("src/calc.ts", "export const one: string = 1;\n"),
        ("test/calc.test.ts", ""),
    ];
    let mut project = Project::new(&files);
    project.link(tool("linters/node_modules").as_str(), "node_modules");
    project.prepare();
    let (tree, path) = (&project.fixture.tree, "test/calc.test.ts");
    let text =
        "export function f(console) {\n  var n = 1;\n  n.trim();\n  console.log(n == 2);\n}\n";
    let fixed = project.runner().format(tree, path.into(), text);
    let fixed = fixed.unwrap().unwrap();
    assert_eq!(fixed, text.replace("var", "let"));
    project.write(path, &fixed);
    let complaints = project.runner().complaints(tree, path.into()).unwrap();
    let rules = complaints.iter().map(|it| (&*it.rule, it.line));
    assert_eq!(rules.collect::<Vec<_>>(), [("eqeqeq", 4), ("TS2339", 3)]);
}
