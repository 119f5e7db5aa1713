//! Ranks small repositories with real history.

use camino::{Utf8Path, Utf8PathBuf};

use super::*;
use crate::coverage::FileCoverage;
use crate::settings::Aim;

const LOGIC: &str = "def f(x):\n    if x:\n        return 1\n    return 2\n";

struct Project {
    _folder: tempfile::TempDir,
    repo: Repo,
    coverage: Coverage,
    settings: Settings,
}

fn git(root: &Utf8Path, args: &[&str]) {
    let output = std::process::Command::new("git")
        .current_dir(root)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .args(["-c", "user.name=A", "-c", "user.email=a@example.com"])
        .args(args)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        Self::made_with(&[], files)
    }

    fn made_with(options: &[&str], files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        git(root, &[&["init", "-q"], options].concat());
        let project = Self {
            repo: Repo::discover(root).unwrap(),
            _folder: folder,
            coverage: Coverage::default(),
            settings: Settings::default(),
        };
        project.commit("Start", files);
        project
    }

    fn commit(&self, message: &str, files: &[(&str, &str)]) {
        for (path, text) in files {
            let file = self.repo.root.join(path);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
        git(&self.repo.root, &["add", "-A"]);
        git(&self.repo.root, &["commit", "-qm", message]);
    }

    /// The first `hit` of `total` lines ran.
    fn cover(&mut self, path: &str, hit: u32, total: u32) {
        let lines = (1..=total).map(|line| (line, line <= hit)).collect();
        self.coverage.files.insert(
            path.into(),
            FileCoverage {
                lines,
                branches: None,
            },
        );
    }

    fn try_rank(&self, scope: &[&str]) -> Result<Ranked> {
        let commit = self.repo.head().unwrap();
        rank(&RankInput {
            repo: &self.repo,
            commit: &commit,
            root: &self.repo.root,
            files: &self.repo.files(&commit).unwrap(),
            coverage: &self.coverage,
            scope: &scope.iter().map(Utf8PathBuf::from).collect::<Vec<_>>(),
            settings: &self.settings,
        })
    }

    fn targets(&self, scope: &[&str]) -> Vec<String> {
        let targets = self.try_rank(scope).unwrap().ranking.targets;
        targets
            .iter()
            .map(|target| format!("{}: {}", target.path, target.reason))
            .collect()
    }

    fn order(&self, scope: &[&str]) -> Vec<String> {
        let targets = self.try_rank(scope).unwrap().ranking.targets;
        targets
            .iter()
            .map(|target| target.path.to_string())
            .collect()
    }
}

#[test]
fn real_branches_beat_a_long_enum() {
    let members: String = (0..200).map(|n| format!("    M{n} = {n}\n")).collect();
    let kinds =
        format!("class Kind:\n{members}    def label(self):\n        return self.name.lower()\n");
    let rules = format!("def f(x):\n{}", "    if x:\n        x -= 1\n".repeat(5));
    let mut project = Project::new(&[("kinds.py", &kinds), ("rules.py", &rules)]);
    project.cover("kinds.py", 10, 203);
    project.cover("rules.py", 2, 11);
    assert_eq!(project.order(&[]), ["rules.py", "kinds.py"]);
}

#[test]
fn coverage_density_and_importers_each_break_a_tie() {
    let plain = "def f(x):\n    x += 1\n    x += 2\n    return x\n";
    let mut project = Project::new(&[("a.py", plain), ("b.py", plain)]);
    project.cover("a.py", 2, 4);
    project.cover("b.py", 2, 4);
    assert_eq!(project.order(&[]), ["a.py", "b.py"]);
    project.cover("b.py", 1, 4);
    assert_eq!(project.order(&[]), ["b.py", "a.py"]);

    assert_eq!(
        Project::new(&[("a.py", plain), ("b.py", LOGIC)]).order(&[]),
        ["b.py", "a.py"]
    );

    let project = Project::new(&[
        ("a.py", plain),
        ("b.py", plain),
        ("c.py", "import b\n"),
        ("tests/test_a.py", "import a\n"),
    ]);
    assert_eq!(project.order(&[]), ["b.py", "a.py"]);
    assert_eq!(
        project.try_rank(&["b.py"]).unwrap().importers[Utf8Path::new("b.py")],
        ["c.py"]
    );
}

#[test]
fn churn_follows_a_move_and_ignores_our_own_commits() {
    for options in [&[][..], &["--object-format=sha256"]] {
        let project = Project::made_with(options, &[("a.py", LOGIC), ("old/b c.py", LOGIC)]);
        project.commit("Edit", &[("old/b c.py", &LOGIC.replace('1', "3"))]);
        git(&project.repo.root, &["mv", "old", "new"]);
        project.commit("Move", &[]);
        project.commit(
            "Fix\n\nTw-Loop-Proof: fix",
            &[("a.py", &LOGIC.replace('1', "4"))],
        );
        assert_eq!(
            project.targets(&[]),
            [
                "new/b c.py: 0% covered, changed in 2 of the last 3 commits, 2 untested branches",
                "a.py: 0% covered, changed in 1 of the last 3 commits, 2 untested branches",
            ]
        );
        assert_eq!(
            History::from_library(&project.repo, "HEAD").is_ok(),
            options.is_empty()
        );
    }
}

#[test]
fn a_shallow_clone_has_unknown_churn() {
    let mut project = Project::new(&[("a.py", "")]);
    project.commit("More", &[("a.py", LOGIC)]);
    let origin = format!("file://{}", project.repo.root);
    git(
        &project.repo.root,
        &["clone", "-q", "--depth=1", &origin, "copy"],
    );
    project.repo = Repo::discover(&project.repo.root.join("copy")).unwrap();
    let ranked = project.try_rank(&[]).unwrap();
    assert!(ranked.warnings[0].starts_with("churn is unknown: this is a shallow clone"));
    assert_eq!(ranked.ranking.targets[0].factors.churn, None);
}

#[test]
fn each_skipped_file_has_its_reason() {
    let signed = format!("# Code generated by protoc. DO NOT EDIT.\n{LOGIC}");
    let cases = [
        (".hooks/check.py", LOGIC, "configuration"),
        (
            "app/__init__.py",
            "from .a import f\n__all__ = ['f']\n",
            "only re-exports and top-level code",
        ),
        ("app/api_pb2.py", LOGIC, "generated code"),
        (
            "app/colours.py",
            "RED = 1\n",
            "only constants and types, no logic",
        ),
        ("app/done.py", LOGIC, "fully covered"),
        ("app/legacy/old.py", LOGIC, "matches the `exclude` setting"),
        ("app/marked.py", LOGIC, "generated code"),
        ("app/migrations/0001_start.py", LOGIC, "a migration"),
        (
            "app/point.py",
            "class P:\n    def x(self):\n        return self._x\n",
            "only trivial accessors and stubs",
        ),
        ("app/settings.py", "DEBUG = True\n", "configuration"),
        ("app/signed.py", &signed, "generated code"),
        ("app/vendor/six.py", LOGIC, "vendored code"),
        ("examples/use.py", LOGIC, "an example"),
        ("scripts/release.py", LOGIC, "a script"),
        ("setup.py", LOGIC, "configuration"),
        ("tests/test_a.py", LOGIC, "test code"),
        (
            "web/a.js",
            "export const f = (x) => x + 1;\n",
            "not in the coverage report",
        ),
    ];
    let prose = format!("\"\"\"Checks the ids generated by the server.\"\"\"\n{LOGIC}");
    let kept = [
        ("app/config.py", LOGIC),
        ("app/ids.py", &prose),
        ("app/migrations/loader.py", LOGIC),
        ("src/example/a.py", LOGIC),
    ];
    let mut files: Vec<_> = cases
        .iter()
        .map(|(path, text, _)| (*path, *text))
        .chain(kept)
        .collect();
    files.push((".gitattributes", "app/marked.py linguist-generated=true\n"));
    let mut project = Project::new(&files);
    project.cover("app/done.py", 4, 4);
    project.settings.exclude = vec!["legacy".to_owned()];
    let skipped = project.try_rank(&[]).unwrap().ranking.skipped;
    let skipped: Vec<_> = skipped
        .iter()
        .map(|file| (file.path.as_str(), file.reason.as_str()))
        .collect();
    assert_eq!(skipped, cases.map(|(path, _, reason)| (path, reason)));
    assert_eq!(project.order(&[]), kept.map(|(path, _)| path));

    let asked = [
        "app/done.py",
        "app/legacy/old.py",
        "scripts",
        "setup.py",
        "tests/test_a.py",
    ];
    assert_eq!(
        project.order(&asked),
        ["scripts/release.py", "setup.py", "app/done.py"]
    );
    project.settings.aim = Aim::Mutants;
    assert!(project.order(&[]).contains(&"app/done.py".to_owned()));
}

#[test]
fn a_file_with_no_grammar_is_ranked_by_its_coverage() {
    let mut project = Project::new(&[
        ("lib/tax.rb", "a\nb\n"),
        ("spec/tax_spec.rb", "a\n"),
        ("README.md", ""),
    ]);
    project.cover("lib/tax.rb", 1, 2);
    project.cover("spec/tax_spec.rb", 0, 1);
    assert_eq!(project.targets(&[]), ["lib/tax.rb: 50% covered"]);
}

#[test]
fn inline_tests_are_not_covered_code() {
    let text =
        "pub fn f(x: u8) -> u8 {\n    x + 1\n}\n#[cfg(test)]\nmod tests {\n    fn t() {}\n}\n";
    let mut project = Project::new(&[("src/lib.rs", text)]);
    let lines = [(2, false), (6, true)].into();
    project.coverage.files.insert(
        "src/lib.rs".into(),
        FileCoverage {
            lines,
            branches: None,
        },
    );
    assert_eq!(project.targets(&[]), ["src/lib.rs: 0% covered"]);
}

#[test]
fn a_broken_glob_is_a_usage_error() {
    let mut project = Project::new(&[("a.py", LOGIC)]);
    project.settings.exclude = vec!["a[".to_owned()];
    assert_eq!(
        project.try_rank(&[]).err().map(|error| error.exit_code()),
        Some(2)
    );
}

#[test]
fn compiled_code_that_the_suite_does_not_build_is_no_target() {
    let rust = "fn f(x: i32) -> i32 {\n    if x > 0 { return 1; }\n    2\n}\n";
    let go = "package p\n\nfunc F(x int) int {\n\tif x > 0 {\n\t\treturn 1\n\t}\n\treturn 2\n}\n";
    let mut project = Project::new(&[
        ("p/file.go", go),
        ("p/file_windows.go", go),
        ("src/lib.rs", rust),
        ("src/mock/mod.rs", rust),
        ("untested/file.go", go),
    ]);
    project.cover("p/file.go", 0, 7);
    project.cover("src/lib.rs", 0, 4);
    let skipped = project.try_rank(&[]).unwrap().ranking.skipped;
    let skipped: Vec<_> = skipped
        .iter()
        .map(|file| format!("{}: {}", file.path, file.reason))
        .collect();
    assert_eq!(
        skipped,
        [
            "p/file_windows.go: not built for the suite",
            "src/mock/mod.rs: not built for the suite"
        ]
    );
    assert_eq!(project.order(&["src/mock/mod.rs"]), ["src/mock/mod.rs"]);
}

#[test]
fn a_go_program_that_tests_build_and_run_has_unknown_coverage() {
    let file = |package: &str, name: &str| {
        format!(
            "package {package}\nfunc {name}() {{\n\tif len(os.Args) > 1 {{\n\t\trun()\n\t}}\n}}\n"
        )
    };
    let test = "package e2e\nfunc TestMain(m *testing.M) {\n\texec.Command(\"go\", \"build\", \"../cmd/serve\").Run()\n}\n";
    let sources = [
        ("cmd/serve/main.go", file("main", "main"), 0),
        ("cmd/serve/signals.go", file("main", "watch"), 0),
        ("cmd/serve/flags.go", file("main", "parse"), 3),
        ("cmd/other/main.go", file("main", "main"), 0),
    ];
    let files = sources.iter().map(|(path, text, _)| (*path, text.as_str()));
    let files: Vec<_> = files.chain([("e2e/serve_test.go", test)]).collect();
    let mut project = Project::new(&files);
    for (path, _, hit) in &sources {
        project.cover(path, *hit, 5);
    }
    let unknown = |scope: &[&str]| -> Vec<String> {
        let skipped = project.try_rank(scope).unwrap().ranking.skipped.into_iter();
        let unknown = skipped.filter(|it| it.reason.starts_with("coverage unknown"));
        unknown.map(|it| it.path.into()).collect()
    };
    assert_eq!(unknown(&[]), ["cmd/serve/main.go", "cmd/serve/signals.go"]);
    assert_eq!(unknown(&["cmd/serve/main.go"]), [""; 0]);
}
