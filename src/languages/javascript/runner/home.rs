//! Where a module's tests go: its own test file, or a new one placed and named like the others.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use super::NodeRunner;
use super::frameworks::Framework;
use super::header::relative_imports;
use super::layout::{compiled_extension, is_typescript};
use crate::journal::RepoPath;
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::workspace::Worktree;

/// A test file's name: a prefix, the subject, and a suffix before the extension.
static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(test[-_.])?(.*?)((?:\.unit)?[.\-_](?:test|spec)s?|Spec|Test)?\.\w+$")
});
static CONFIGURED_GLOB: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\b(?:include|testMatch|roots|spec)["']?\s*:\s*\[?\s*(?:- )?["'`]([^"'`]+)"#)
});

pub struct Home {
    pub path: RepoPath,
    /// The test file whose habits to follow, with its text.
    pub model: Option<(RepoPath, String)>,
}

/// How the folder of a test follows from the folder of its source. Both are relative to the package.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Place {
    /// This folder below the source's own; empty for beside the source.
    Below(Utf8PathBuf),
    /// The tree under `sources` is repeated under `tests`.
    Mirrored {
        sources: Utf8PathBuf,
        tests: Utf8PathBuf,
    },
    Flat(Utf8PathBuf),
}

pub fn choose(
    runner: &NodeRunner,
    tree: &Worktree,
    source: &Utf8Path,
    topic: Option<&str>,
) -> Home {
    let tests: Vec<(&RepoPath, String)> = runner.layout.tests(tree).collect();
    let home = |path: RepoPath, model: Option<&(&RepoPath, String)>| Home {
        path,
        model: model.map(|(path, text)| ((*path).clone(), text.clone())),
    };
    let own = own_tests(runner, tree, source, &tests);
    match (own, topic, sole_test_file(runner, tree)) {
        (Some(own), None, _) => return home(own.0.clone(), Some(own)),
        (_, _, Some(path)) => return home(path.clone(), tests.iter().find(|it| *it.0 == path)),
        _ => {}
    }
    let layout = &runner.layout;
    let folder = layout.relative(folder_of(source));
    let habit = own.map(|own| (Place::Flat(layout.relative(folder_of(own.0)).into()), own));
    let (place, model) = match habit.or_else(|| usual_place(runner, tree, source, &tests)) {
        Some((place, model)) => (place, Some(model)),
        None => (Place::Flat(Utf8PathBuf::new()), None),
    };
    let (place, pattern) = match model {
        Some((path, _)) => (place, path.file_name().unwrap_or_default().to_owned()),
        None => first_place(runner, tree, source),
    };
    let folder = layout.root.join(match place {
        Place::Below(below) => folder.join(below),
        Place::Mirrored { sources, tests } => {
            tests.join(folder.strip_prefix(sources).unwrap_or(folder))
        }
        Place::Flat(tests) if own.is_none() && is_of_one_feature(runner, tree, &tests) => {
            tests.with_file_name(folder.file_name().unwrap_or_default())
        }
        Place::Flat(tests) => tests,
    });

    let (prefix, _, suffix) = name_parts(&pattern);
    let extension = extension(runner, source, model.map(|(path, _)| path.as_path()));
    let stem = source.file_stem().unwrap_or_default();
    let topic = topic
        .map(|topic| format!("-{}", topic.replace('_', "-")))
        .unwrap_or_default();
    let named = |stem: &str| folder.join(format!("{prefix}{stem}{topic}{suffix}.{extension}"));
    // In a flat folder, the plain name may be taken by the tests of a namesake.
    let qualified = format!("{}-{stem}", folder_of(source).file_name().unwrap_or("main"));
    let path = match tree.files().contains(&named(stem)) && topic.is_empty() {
        true => named(&qualified),
        false => named(stem),
    };
    home(path.components().collect(), model)
}

/// As `tests/users` is, where there is a `src/routes/users`: no place for the tests of anything else.
fn is_of_one_feature(runner: &NodeRunner, tree: &Worktree, tests: &Utf8Path) -> bool {
    let mut folders = runner.layout.sources(tree).map(|it| folder_of(it));
    tests.iter().count() > 1
        && folders.any(|it| it.file_name() == tests.file_name() && !it.ends_with(tests))
}

fn name_parts(file_name: &str) -> (&str, &str, &str) {
    let found = TEST_NAME.captures(file_name);
    let part = |index| {
        found
            .as_ref()
            .and_then(|it| it.get(index))
            .map_or("", |it| it.as_str())
    };
    (part(1), part(2), part(3))
}

/// The name that a test file and its source share, whatever their style.
fn subject(path: &Utf8Path) -> String {
    let name = name_parts(path.file_name().unwrap_or_default()).1;
    name.to_lowercase().replace(['-', '_', '.'], "")
}

/// The test file that is named after `source` and is not about a namesake.
fn own_tests<'t>(
    runner: &NodeRunner,
    tree: &Worktree,
    source: &Utf8Path,
    tests: &'t [(&'t RepoPath, String)],
) -> Option<&'t (&'t RepoPath, String)> {
    let name = subject(source);
    let namesakes = runner
        .layout
        .sources(tree)
        .filter(|path| subject(path) == name)
        .count();
    let folder_name = subject(&folder_of(source).with_extension("js"));
    let is_only_source = runner.layout.sources(tree).count() == 1;
    let scored = tests.iter().filter_map(|test| {
        let imports_it = relative_imports(test.0, &test.1).any(|(target, _)| {
            [source.with_extension(""), folder_of(source).to_owned()]
                [..1 + usize::from(name == "index")]
                .iter()
                .any(|it| *it == target || *it == target.with_extension(""))
        });
        let is_named = subject(test.0) == name;
        let is_qualified = subject(test.0) == format!("{folder_name}{name}");
        let is_beside =
            [folder_of(source), &folder_of(source).join("__tests__")].contains(&folder_of(test.0));
        let fits = match imports_it {
            true => {
                is_named
                    || is_qualified
                    || is_only_source
                    || (name == "index" && subject(test.0) == folder_name)
            }
            false => is_named && (namesakes == 1 || is_beside),
        };
        fits.then_some(((imports_it, is_named, is_beside), test))
    });
    scored
        .rev()
        .max_by_key(|(score, _)| *score)
        .map(|(_, test)| test)
}

/// The one file that the test script runs, where it names no folder or glob.
fn sole_test_file(runner: &NodeRunner, tree: &Worktree) -> Option<RepoPath> {
    let path = |pattern: &String| runner.layout.root.join(pattern.trim_start_matches("./"));
    let named: Vec<RepoPath> = runner.plan.patterns.iter().map(path).collect();
    let all_files = named.iter().all(|path| tree.files().contains(path));
    named.into_iter().next().filter(|_| all_files)
}

/// The place that most tests near `source` keep to, with one of them as a model.
fn usual_place<'t>(
    runner: &NodeRunner,
    tree: &Worktree,
    source: &Utf8Path,
    tests: &'t [(&'t RepoPath, String)],
) -> Option<(Place, &'t (&'t RepoPath, String))> {
    let layout = &runner.layout;
    let sources = layout.sources(tree).into_group_map_by(|path| subject(path));
    let folder = layout.relative(folder_of(source));
    let placed: Vec<_> = tests
        .iter()
        .map(|test| {
            let tests = layout.relative(folder_of(test.0));
            let namesakes = sources.get(&subject(test.0)).into_iter().flatten();
            let mut places = namesakes.filter_map(|it| relation(layout.relative(folder_of(it)), tests));
            let applies = |place: &Place| !matches!(place, Place::Mirrored { sources, .. } if !folder.starts_with(sources));
            (places.find(applies).unwrap_or_else(|| Place::Flat(tests.into())), test)
        })
        .collect();
    let votes = placed.iter().counts_by(|(place, _)| place);
    let best = placed.iter().rev().max_by_key(|(place, (path, _))| {
        // Under one runner for several packages, a package's own tests come first.
        let mut shared = path
            .ancestors()
            .skip(1)
            .filter(|folder| source.starts_with(folder));
        let package = shared.find(|it| tree.files().contains(&it.join("package.json")));
        let is_unit = !path
            .iter()
            .any(|part| ["e2e", "integration", "types"].contains(&part));
        let is_general = !matches!(place, Place::Flat(_));
        (
            package.map(|it| it.iter().count()),
            is_unit,
            is_general,
            votes[place],
            is_typescript(path) == is_typescript(source),
        )
    });
    best.cloned()
}

/// What one pair of folders shows. `None` where the tests may just as well all lie in one folder.
fn relation(source: &Utf8Path, test: &Utf8Path) -> Option<Place> {
    if let Ok(below) = test.strip_prefix(source)
        && (below == "" || below == "__tests__")
    {
        return Some(Place::Below(below.into()));
    }
    let shared = source
        .iter()
        .rev()
        .zip(test.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    (shared > 0).then(|| Place::Mirrored {
        sources: source.ancestors().nth(shared).unwrap_or(source).into(),
        tests: test.ancestors().nth(shared).unwrap_or(test).into(),
    })
}

/// For the first test: a place and a sample name that the ordinary command collects.
fn first_place(runner: &NodeRunner, tree: &Worktree, source: &Utf8Path) -> (Place, String) {
    let config = runner.config_text(tree);
    let before_coverage = config.split("coverage:").next().unwrap_or_default();
    let configured = CONFIGURED_GLOB
        .captures(before_coverage)
        .and_then(|found| found.get(1));
    let scripted = runner.plan.patterns.first().map(String::as_str);
    let glob = scripted
        .or(configured.map(|it| it.as_str()))
        .unwrap_or_default();
    let glob = glob
        .trim_start_matches("<rootDir>")
        .trim_start_matches(['.', '/']);
    let is_plain = |part: &&str| !part.contains(['*', '{', '(', '.']);
    let fixed: Utf8PathBuf = glob.split('/').take_while(is_plain).collect();

    let says = |text: &str, word: &str| {
        text.contains(&format!("{word}.")) || text.contains(&format!("{word}\\"))
    };
    let rule = if glob.contains('*') { glob } else { &config };
    let suffix = match glob.rsplit_once('*').map(|(_, end)| name_parts(end).2) {
        Some(suffix) if !suffix.is_empty() => suffix,
        _ if says(rule, ".spec") && !says(rule, ".test") => ".spec",
        _ => ".test",
    };
    let in_sources = runner.layout.relative(source).starts_with(&fixed) && fixed != "";
    let rooted_in_sources = runner.plan.framework == Framework::Jest
        && (config.contains("rootDir\":\"src")
            || config.contains("rootDir: 'src")
            || !runner.plan.launcher.is_empty());
    // The shell expands `*.test.js` in the package's own folder alone.
    let stays_at_top = scripted.is_some() && glob.contains('*') && !glob.contains('/');
    let place = if glob.contains("__tests__") && (in_sources || fixed == "") {
        Place::Below("__tests__".into())
    } else if in_sources || rooted_in_sources {
        Place::Below(Utf8PathBuf::new())
    } else if fixed != "" || stays_at_top {
        Place::Flat(fixed)
    } else {
        let mut folders = source.ancestors().skip(1);
        let package = folders.find(|it| tree.files().contains(&it.join("package.json")));
        Place::Flat(
            package
                .map_or("".into(), |it| runner.layout.relative(it))
                .join("test"),
        )
    };
    (place, format!("a{suffix}.js"))
}

/// The other tests' extension, since the runner's patterns are sure to take it.
fn extension<'a>(
    runner: &NodeRunner,
    source: &'a Utf8Path,
    model: Option<&'a Utf8Path>,
) -> &'a str {
    let own = source.extension().unwrap_or("js");
    let transforms = !runner.plan.framework.is_measured_by_v8();
    match (model.and_then(Utf8Path::extension), own) {
        (Some("ts" | "tsx"), "ts" | "tsx") | (Some("js" | "jsx"), "js" | "jsx") if transforms => {
            own
        }
        (Some(usual), _) => usual,
        (None, "ts" | "tsx" | "jsx" | "mts") => own,
        (None, "mjs" | "cjs") if !transforms => compiled_extension(source),
        (None, _) => "js",
    }
}
