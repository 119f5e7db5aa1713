//! Keeps secrets, and the paths and versions of this machine, out of commits.

use std::env::consts;
use std::sync::LazyLock;

use regex::Regex;

use super::{Gate, Staged, Trial, Verdict, refuse};
use crate::journal::{Candidate, Edit, Refusal, RefusalKind};
use crate::pattern::pattern;
use crate::project::Target;
use crate::secrets;
use crate::testfile::TestFile;

/// A test comes out of the journal with its secrets masked, and would then fail for no fault of the code.
pub(super) fn check_unmasked(candidate: &Candidate, source: &str) -> Result<(), Refusal> {
    let support = candidate.support.iter().map(|edit| &edit.text);
    let is_masked = |text: &String| secrets::redact(text).contains(secrets::MASK);
    match support.chain([&candidate.code]).any(is_masked) && !source.contains(secrets::MASK) {
        true => Err(Refusal::new(
            RefusalKind::Private,
            "it holds a secret; use a made-up value",
        )),
        false => Ok(()),
    }
}

/// What Go and Node call them.
const ARCHITECTURES: [&str; 3] = ["amd64", "x64", "arm64"];
static VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d+\.\d+"));
static STANDS_IN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)mock|patch|stub|spyOn|(define|set)Property"));
/// Code that asks which system or interpreter it runs on.
static ASKS_PLATFORM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b(sys|os|process|runtime|platform|consts)(\.|::)(version\w*|Version|platform|arch|system|machine|python_version|GOOS|GOARCH|OS|ARCH)\b|"(os\.(name|arch)|java\.version)""#,
    )
});

impl Gate<'_> {
    /// No rerun can be on another system or interpreter, so a test must not spell out this one's
    /// name or version where the code asks for it.
    pub(super) fn check_portable(&self, target: &Target, staged: &Staged) -> Verdict<()> {
        let source = &target.module.text;
        let Some(text) =
            (staged.text_of(&staged.id.file)).filter(|_| ASKS_PLATFORM.is_match(source))
        else {
            return Ok(());
        };
        let file = TestFile::parse(target.language.tests, &staged.id.file, text);
        let test = file.tests.iter().find(|test| test.name == staged.id.name);
        let Some(test) = test.filter(|test| !STANDS_IN.is_match(&test.text)) else {
            return Ok(());
        };
        let tools = self.project.units[target.unit]
            .runner()
            .tools(&self.project.tree);
        let found = tools
            .into_iter()
            .filter_map(|tool| tool.found)
            .next()
            .unwrap_or_default();
        let version = VERSION.find(&found).map(|it| it.as_str());
        let names = [consts::OS, consts::ARCH].into_iter().chain(ARCHITECTURES);
        let is_spelt = |fact: &&str| {
            let word = Regex::new(&format!(r"(?i)(^|[^\d_]){}\b", regex::escape(fact)));
            word.is_ok_and(|word| word.is_match(&test.text) && !word.is_match(source))
        };
        match names.chain(version).find(is_spelt) {
            Some(fact) if self.may_ask_platform(target, staged)? => refuse(
                RefusalKind::Private,
                format!(
                    "it expects {fact}, which is this machine's; set what the code asks for in the test"
                ),
            ),
            _ => Ok(()),
        }
    }

    /// False if only functions that the test does not run ask for it: to the others, it is an input.
    fn may_ask_platform(&self, target: &Target, staged: &Staged) -> Verdict<bool> {
        let Trial::Green(green) = self.trial(target, staged)? else {
            return Ok(true);
        };
        let may_run = |line| {
            let function = target.module.function_at(line);
            function.is_none_or(|it| it.body_lines.clone().any(|line| green.covered.covers(line)))
        };
        let mut lines = (1..).zip(target.module.text.lines());
        Ok(lines.any(|(line, text)| ASKS_PLATFORM.is_match(text) && may_run(line)))
    }

    /// What the file had before, and what `source` says, is public already.
    pub(super) fn check_impersonal(&self, edits: &[Edit], source: &str) -> Verdict<()> {
        let tree = &self.project.tree;
        // A writer that was shown a masked secret may write the mask back.
        let own = [
            (tree.cache().as_str(), "a path of this machine"),
            (secrets::MASK, "the mask of a secret"),
        ];
        for Edit { path, text } in edits {
            let secrets = secrets::found_in(text).map(|it| (it, "a secret"));
            let given = tree.given_values().iter().filter(|it| text.contains(*it));
            let given = given.filter(|value| !tree.commit_holds(value));
            let given =
                given.map(|it| (it.as_str(), "a value of a copied file or a passed variable"));
            let own = own.into_iter().filter(|(it, _)| text.contains(it));
            for (found, what) in secrets.chain(own).chain(given) {
                let before = self.committed_text(path)?.unwrap_or_default();
                if !source.contains(found) && !before.contains(found) {
                    let detail = format!("it would put {what} into {path}; use a made-up value");
                    return refuse(RefusalKind::Private, detail);
                }
            }
        }
        Ok(())
    }
}
