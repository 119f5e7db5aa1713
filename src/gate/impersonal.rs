//! Keeps secrets and the paths of this machine out of commits.

use super::{Gate, Verdict, refuse};
use crate::journal::{Candidate, Edit, Refusal, RefusalKind};
use crate::secrets;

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

impl Gate<'_> {
    /// What the file had before, and what `source` says, is public already.
    pub(super) fn check_impersonal(&self, edits: &[Edit], source: &str) -> Verdict<()> {
        let tree = &self.project.tree;
        for Edit { path, text } in edits {
            let secrets = secrets::found_in(text).map(|it| (it, "a secret"));
            let place = [tree.cache().as_str()]
                .into_iter()
                .filter(|it| text.contains(it));
            for (found, what) in secrets.chain(place.map(|it| (it, "a path of this machine"))) {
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
