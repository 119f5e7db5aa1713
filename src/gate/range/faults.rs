//! What the text of a new test shows to be wrong with it, in the light of what it runs.

use itertools::Itertools;

use super::Verifier;
use super::reach::Reach;
use crate::error::Result;
use crate::guardrails::{Kind, Version, kind_of};
use crate::journal::{Refusal, RefusalKind, RepoPath};
use crate::testfile::Subject;

#[derive(Default)]
pub struct Faults {
    /// It cannot be put right by running the test.
    pub grave: Option<Refusal>,
    /// No assertion is seen, or only one of a type. A failure for the right reason overrules that.
    pub weak: Option<Refusal>,
    /// People use the clock where its value does not matter. Reruns cannot show that it never does.
    pub doubt: Option<Refusal>,
}

impl Verifier<'_> {
    pub(super) fn faults(&self, text: Version, reaches: &[Reach]) -> Result<Faults> {
        let mut sorted = Faults::default();
        for fault in self.all_faults(text, reaches)? {
            let place = match fault.kind {
                // Where real code runs, the mocks are of its collaborators.
                RefusalKind::MocksSubject if reaches.iter().any(Reach::runs_logic) => continue,
                RefusalKind::ConfigChanged if !self.strict => continue,
                // The run has settled these.
                RefusalKind::Skipped | RefusalKind::Syntax => continue,
                RefusalKind::Nondeterministic => &mut sorted.doubt,
                RefusalKind::NoAssertion | RefusalKind::WeakAssertion if !self.strict => {
                    &mut sorted.weak
                }
                _ => &mut sorted.grave,
            };
            place.get_or_insert(fault);
        }
        Ok(sorted)
    }

    /// With each source file that the test runs, imports or names as its subject.
    fn all_faults(
        &self,
        Version { file, test }: Version,
        reaches: &[Reach],
    ) -> Result<Vec<Refusal>> {
        let project = self.gate.project;
        project.load(&[])?;
        let files = project.tree.files();
        let imported = project.parse(&file.path).map(|it| it.imported_files(files));
        let is_named = |path: &&RepoPath| path.file_name().is_some_and(|it| test.text.contains(it));
        let paths = (reaches.iter().map(|it| it.source.target.path().to_owned()))
            .chain(imported.into_iter().flatten())
            .chain(files.iter().filter(is_named).cloned());
        let mut faults = file.faults(test, &Subject::unknown());
        for path in paths.unique().filter(|it| kind_of(it) == Kind::Source) {
            if let Some(source) = self.source(&path)? {
                let named = source.target.functions_among(&test.mentions);
                let functions = &named.iter().map(|it| it.name.clone()).collect_vec();
                faults.extend(file.faults(
                    test,
                    &Subject {
                        path: &path,
                        functions,
                    },
                ));
            }
        }
        Ok(faults)
    }
}
