//! Where the tests of a Java class go, and in which framework they are written.

use camino::Utf8Path;
use heck::ToUpperCamelCase;
use itertools::Itertools;

use super::build::JavaModule;
use super::sources::{self, Sources};
use crate::error::{Error, Result};
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::runner::TestHome;
use crate::runner::{self, Checks};
use crate::workspace::Worktree;

/// Enough test files to show a module's habits.
const SAMPLE: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Framework {
    TestNg,
    JUnit4,
    JUnit5,
}

impl Framework {
    pub fn annotation(self) -> &'static str {
        match self {
            Self::JUnit5 => "org.junit.jupiter.api.Test",
            Self::JUnit4 => "org.junit.Test",
            Self::TestNg => "org.testng.annotations.Test",
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::JUnit5 => "JUnit 5",
            Self::JUnit4 => "JUnit 4",
            Self::TestNg => "TestNG",
        }
    }

    fn assertions(self) -> &'static str {
        match self {
            Self::JUnit5 => "org.junit.jupiter.api.Assertions",
            Self::JUnit4 => "org.junit.Assert",
            Self::TestNg => "org.testng.Assert",
        }
    }

    fn used_in(text: &str) -> Option<Self> {
        let marks = [
            ("org.junit.jupiter.", Self::JUnit5),
            ("org.junit.", Self::JUnit4),
            ("org.testng.", Self::TestNg),
        ];
        marks
            .into_iter()
            .find_map(|(mark, framework)| text.contains(mark).then_some(framework))
    }

    /// The one that most of the module's tests use, or else the one that its build names.
    pub fn of(
        tree: &Worktree,
        module: &JavaModule,
        sources: &Sources,
        index: usize,
    ) -> Result<Option<Self>> {
        let texts = sample(tree, sources, index)?;
        let counts = texts.iter().filter_map(|text| Self::used_in(text)).counts();
        let usual = counts
            .into_iter()
            .max_by_key(|&(framework, count)| (count, framework));
        if let Some((framework, _)) = usual {
            return Ok(Some(framework));
        }
        let jars = module
            .class_path
            .iter()
            .filter_map(|entry| entry.file_name())
            .join(" ");
        let build = match module.class_path.is_empty() {
            true => dependencies(&build_files(tree, &module.root.join("pom.xml"))?),
            false => jars,
        };
        let marks = [
            ("junit-jupiter", Self::JUnit5),
            ("useJUnitJupiter", Self::JUnit5),
            ("spring-boot-starter-test", Self::JUnit5),
            (">junit<", Self::JUnit4),
            ("junit:junit", Self::JUnit4),
            ("junit-4", Self::JUnit4),
            ("testng", Self::TestNg),
        ];
        // JUnit 3 has no annotations.
        let is_junit_3 = build.contains("junit-3") || build.contains("<version>3.8");
        let named = marks
            .into_iter()
            .find_map(|(mark, framework)| build.contains(mark).then_some(framework));
        Ok(named.filter(|framework| !is_junit_3 || *framework != Self::JUnit4))
    }
}

/// A build's text without the parts that name a dependency and do not add it.
fn dependencies(build: &str) -> String {
    let unused = r"(?s)<!--.*?-->|<dependencyManagement>.*?</dependencyManagement>|<build>.*?</build>|<exclusions>.*?</exclusions>|<properties>.*?</properties>";
    let unused = pattern(unused);
    unused.replace_all(build, "").into_owned()
}

fn sample(tree: &Worktree, sources: &Sources, module: usize) -> Result<Vec<String>> {
    let tests = (sources.files.iter()).filter(|(_, file)| file.is_test && file.module == module);
    let texts = tests.take(SAMPLE).map(|(path, _)| tree.read(path));
    texts.flatten_ok().collect()
}

/// The text of the build files in the folders above `path`.
pub fn build_files(tree: &Worktree, path: &Utf8Path) -> Result<String> {
    let names = ["pom.xml", "build.gradle", "build.gradle.kts"];
    let files = folder_of(path).ancestors().cartesian_product(names);
    files
        .map(|(folder, name)| tree.read(&folder.join(name)))
        .flatten_ok()
        .collect()
}

pub fn of(
    tree: &Worktree,
    modules: &[JavaModule],
    source: &Utf8Path,
    topic: Option<&str>,
) -> Result<TestHome> {
    let sources = Sources::scan(tree, modules)?;
    let owner =
        (sources.files.get(source)).and_then(|file| Some((file, modules.get(file.module)?)));
    let Some((file, module)) = owner else {
        return Err(
            Error::unmeasurable(format!("no module of the build holds {source}"))
                .hint("leave it out with `exclude`"),
        );
    };
    let stem = source.file_stem().unwrap_or_default();
    let habit = |name: String| file.qualify(&name);
    let namesakes =
        ["{}Test", "{}Tests", "Test{}", "{}TestCase"].map(|form| habit(form.replace("{}", stem)));
    let existing = (namesakes.iter().filter(|_| topic.is_none()))
        .filter_map(|class| sources.declaring(class, file.module))
        .find(|(_, test)| test.is_test && test.module == file.module);
    let path = match existing {
        Some((path, _)) => path.clone(),
        None => {
            let tests =
                (sources.files.values()).filter(|it| it.is_test && it.module == file.module);
            let count = |suffix| {
                tests
                    .clone()
                    .filter(|test| test.class.ends_with(suffix))
                    .count()
            };
            let suffix = if count("Tests") > count("Test") {
                "Tests"
            } else {
                "Test"
            };
            let topic = topic.unwrap_or_default().to_upper_camel_case();
            let folder = module
                .tests
                .folders
                .first()
                .cloned()
                .unwrap_or(module.root.join("src/test/java"));
            (folder.join(file.package.replace('.', "/")))
                .join(format!("{stem}{topic}{suffix}.java"))
        }
    };

    let own_text = tree.read(&path)?;
    let framework = match own_text.as_deref().and_then(Framework::used_in) {
        Some(framework) => framework,
        None => Framework::of(tree, module, &sources, file.module)?.ok_or_else(|| {
            Error::unmeasurable(format!(
                "the module of {source} has no JUnit 4 or 5 to write tests with"
            ))
            .hint("add org.junit.jupiter:junit-jupiter to its test dependencies")
        })?,
    };
    let habits = own_text.map_or_else(
        || sample(tree, &sources, file.module).map(|texts| texts.concat()),
        Ok,
    )?;
    let libraries = [
        ("org.assertj.", "AssertJ"),
        ("org.hamcrest.", "Hamcrest"),
        ("common.truth.", "Truth"),
    ];
    let library = libraries.iter().find(|(mark, _)| habits.contains(mark));
    let with_library = library.map_or(String::new(), |(_, name)| format!(" with {name}"));

    let source_text = tree.read(source)?.unwrap_or_default();
    let licence = sources::licence(&source_text);
    let package = match file.package.as_str() {
        "" => String::new(),
        package => format!("package {package};\n\n"),
    };
    let (assertions, annotation) = (framework.assertions(), framework.annotation());
    let public = if framework == Framework::JUnit5 {
        ""
    } else {
        "public "
    };
    let class = path.file_stem().unwrap_or_default();
    Ok(TestHome {
        framework: runner::Framework::new(
            format!("{}{with_library}", framework.name()),
            Checks::Library,
        ),
        module: file.class.clone(),
        header: format!(
            "{licence}{package}import static {assertions}.*;\n\nimport {annotation};\n\n{public}class {class} {{\n}}\n"
        ),
        path,
        companions: vec![],
    })
}
