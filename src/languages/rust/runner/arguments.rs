//! The user's `cargo_test_args`, sorted into those that choose the suite and those that every build needs.

use clap::Parser;

use super::cargo::{Kind, Target};
use crate::error::{Error, Result};

const SUPPORTED: &str = "it takes --workspace, --package, --exclude, --lib, --bins, --bin, --tests, --test, \
    --features, --all-features and --no-default-features, and after `--`, filters and --skip";

#[derive(Debug, Default, Clone, Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
pub struct Arguments {
    #[arg(long)]
    workspace: bool,
    #[arg(long, short)]
    package: Vec<String>,
    #[arg(long)]
    exclude: Vec<String>,

    #[arg(long)]
    lib: bool,
    #[arg(long)]
    bins: bool,
    #[arg(long)]
    bin: Vec<String>,
    #[arg(long)]
    tests: bool,
    #[arg(long)]
    test: Vec<String>,

    #[arg(long, short = 'F')]
    features: Vec<String>,
    #[arg(long)]
    all_features: bool,
    #[arg(long)]
    no_default_features: bool,

    /// For the test binaries.
    #[arg(last = true)]
    pub filters: Vec<String>,

    #[arg(skip)]
    words: Vec<String>,
}

/// Other options of the test harness would change the output that is read, or what counts as a test.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Filters {
    #[arg(long)]
    skip: Vec<String>,
    names: Vec<String>,
}

impl Arguments {
    pub fn read(words: &[String]) -> Result<Self> {
        let read = Self::try_parse_from(words).and_then(|mut arguments| {
            arguments.words = words.to_vec();
            Filters::try_parse_from(&arguments.filters).map(|_| arguments)
        });
        read.map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().next().unwrap_or_default();
            Error::usage(cause.replacen("error:", "`cargo_test_args`:", 1)).hint(SUPPORTED)
        })
    }

    /// The suite, as a user would type it.
    pub fn command(&self) -> String {
        match self.words.as_slice() {
            [] => "cargo test --workspace".to_owned(),
            words => format!("cargo test {}", shell_words::join(words)),
        }
    }

    /// The suite's packages. `has_defaults` is whether the workspace names `default-members`.
    pub fn package_flags(&self, has_defaults: bool) -> Vec<String> {
        let chosen_elsewhere = has_defaults || !self.package.is_empty();
        let whole = self.workspace || !self.exclude.is_empty() || !chosen_elsewhere;
        switches([("--workspace", whole)])
            .chain(options("--package", &self.package))
            .chain(options("--exclude", &self.exclude))
            .collect()
    }

    pub fn target_flags(&self) -> Vec<String> {
        let all = self.tests || !self.names_targets();
        switches([("--tests", all), ("--lib", self.lib), ("--bins", self.bins)])
            .chain(options("--bin", &self.bin))
            .chain(options("--test", &self.test))
            .collect()
    }

    /// Leaves out the features for which `is_wanted` does not hold.
    pub fn feature_flags(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let names = self.features.iter().flat_map(|list| list.split([',', ' ']));
        let names = names.filter(|name| !name.is_empty() && is_wanted(name));
        switches([
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
        ])
        .chain(options("--features", names))
        .collect()
    }

    /// Marks what the suite leaves out. As in Cargo, naming any target leaves out the doctests.
    pub fn narrow(&self, target: &mut Target) {
        if !self.names_targets() {
            return;
        }
        let is_among = |patterns: &[String]| {
            let mut globs = patterns.iter().flat_map(|it| globset::Glob::new(it));
            globs.any(|glob| glob.compile_matcher().is_match(&target.name))
        };
        let is_named = match target.kind {
            Kind::Lib => self.lib,
            Kind::Bin => self.bins || is_among(&self.bin),
            Kind::Test => is_among(&self.test),
            Kind::Example | Kind::Bench => false,
        };
        target.tested = is_named || (self.tests && target.tested);
        target.has_doctests = false;
    }

    fn names_targets(&self) -> bool {
        self.lib || self.bins || self.tests || !self.bin.is_empty() || !self.test.is_empty()
    }
}

fn switches<const N: usize>(flags: [(&str, bool); N]) -> impl Iterator<Item = String> {
    let given = flags.into_iter().filter(|(_, is_on)| *is_on);
    given.map(|(flag, _)| flag.to_owned())
}

fn options(
    flag: &str,
    values: impl IntoIterator<Item = impl AsRef<str>>,
) -> impl Iterator<Item = String> {
    (values.into_iter()).map(move |value| format!("{flag}={}", value.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::Arguments;

    fn read(line: &str) -> crate::error::Result<Arguments> {
        Arguments::read(&shell_words::split(line).unwrap())
    }

    #[test]
    fn the_whole_workspace_is_the_suite_unless_something_else_chooses() {
        for (line, has_defaults, expected) in [
            ("", false, "--workspace"),
            ("", true, ""),
            ("--workspace", true, "--workspace"),
            ("-p a --package=b", false, "--package=a --package=b"),
            ("--exclude gui", true, "--workspace --exclude=gui"),
        ] {
            let flags = read(line).unwrap().package_flags(has_defaults);
            assert_eq!(flags.join(" "), expected, "{line}");
        }
    }

    #[test]
    fn an_option_that_would_change_what_is_measured_is_refused_by_name() {
        for (line, option) in [
            ("--release", "--release"),
            ("--lib -- --nocapture", "--nocapture"),
            ("--features", "--features"),
        ] {
            let message = read(line).unwrap_err().message;
            assert!(message.starts_with("`cargo_test_args`: "), "{message}");
            assert!(message.contains(option), "{message}");
        }
    }
}
