//! Ways for a new test to use what a file has already, where its own set-up, helpers or imports
//! are namesakes of the file's and differ from them. Only a run can tell whether one will do.

use itertools::Itertools;

use super::layout::Splice;
use super::place::{Level, Merge};
use super::tokens::Kind;
use super::{Item, Role, Span, TestFile, captures, encloses, rename};

/// A file, and a file of one test that brings less than it did.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sharing {
    /// It may have gained lines, and has lost none.
    pub file: String,
    pub isolated: String,
}

/// The one that adds least comes first. There are none if nothing clashes.
pub fn sharings(file: &TestFile, new: &TestFile) -> Vec<Sharing> {
    let Ok(merge) = Merge::by_name(file, new) else {
        return Vec::new();
    };
    let joins = |file: &TestFile, new: &TestFile| {
        let strict = Merge::new(file, new).ok()?;
        let clashes = rename::clashes(&strict).ok()?;
        (strict.levels.len() >= merge.levels.len()).then_some(clashes.is_empty())
    };
    if joins(file, new) == Some(true) {
        return Vec::new();
    }
    // A helper or an import that really differs need not keep the suites apart.
    let forms = [Spare::Everything, Spare::SetUp].into_iter();
    let forms = forms.flat_map(|spare| without(&merge, spare)).unique();
    forms
        .filter(|it| it.isolated != new.text)
        .filter(|it| joins(&file.reparse(&it.file), &file.reparse(&it.isolated)).is_some())
        .collect()
}

/// Which of its namesakes the test gives up.
#[derive(Clone, Copy, PartialEq)]
enum Spare {
    Everything,
    /// Hooks, and classes of settings.
    SetUp,
}

fn without(merge: &Merge, which: Spare) -> Vec<Sharing> {
    let (file, new) = (merge.file, merge.new);
    let (mut bare, mut constants, mut hooks) = (Vec::new(), Vec::new(), Vec::new());
    for level in &merge.levels {
        let mut spare = spare_items(merge, level);
        match which {
            Spare::Everything => bare.extend(without_taken_imports(merge, level)),
            Spare::SetUp => spare.retain(|it| matches!(it.role, Role::SetUp | Role::Suite)),
        }
        let is_kept = |item: &Item| !spare.iter().any(|it| std::ptr::eq(*it, item));
        bare.extend(new.removals(level.new, is_kept));
        bare.extend(with_old_head(merge, level));
        constants.extend((spare.iter()).filter_map(|it| lacking_constants(merge, level, it)));
        hooks.extend(spare.into_iter().filter(|it| it.role == Role::SetUp));
    }
    let own_set_up = steps_into_test(merge, &hooks);
    let with_steps = bare.iter().cloned().chain(own_set_up).collect();
    let files = [file.text.clone(), file.spliced(constants)].into_iter();
    let pairs = files.cartesian_product([new.spliced(bare), new.spliced(with_steps)]);
    pairs
        .map(|(file, isolated)| Sharing { file, isolated })
        .collect()
}

/// What the new test brings for a job that something in the file does.
fn spare_items<'a>(merge: &Merge<'a>, level: &Level<'a>) -> Vec<&'a Item> {
    let taken = rename::taken_names(merge, level);
    let has_set_up = !merge.file.steps_in(level.old).is_empty();
    let mut spare = merge.missing(level);
    spare.retain(|item| {
        let is_hook = item.role == Role::SetUp
            && (!level.path.is_empty() || has_set_up && !merge.new.steps(item).is_empty());
        is_hook || item.defines.iter().any(|it| taken.contains(it.as_str()))
    });
    spare
}

fn without_taken_imports(merge: &Merge, level: &Level) -> Vec<Splice> {
    let statements = level.new.with_role(Role::Import);
    let rewritten = statements.filter_map(|item| {
        let mut kept = item.imports.clone();
        kept.retain(|it| !rename::import_clashes(level, it));
        match kept.len() {
            all if all == item.imports.len() => None,
            0 => Some((item.span.clone(), String::new())),
            _ => Some(merge.new.import_rewritten(item, &kept)),
        }
    });
    rewritten.collect()
}

/// The old suite's bases and decorators, which hold for a test that joins it.
fn with_old_head(merge: &Merge, level: &Level) -> Option<Splice> {
    let code = |file: &TestFile, suite: &Item| {
        let tokens = file.tokens_in(&suite.head());
        let last = tokens.iter().rfind(|it| it.kind != Kind::Comment)?;
        Some(suite.span.start..last.span.end)
    };
    let old = merge.file.slice(&code(merge.file, level.old)?);
    Some((code(merge.new, level.new)?, old.to_owned()))
}

/// Adds to the file's class of settings the constants that only its namesake has.
fn lacking_constants(merge: &Merge, level: &Level, offered: &Item) -> Option<Splice> {
    let (file, new) = (merge.file, merge.new);
    let mut suites = level.old.with_role(Role::Suite);
    let old = suites.find(|it| it.name == offered.name && !it.has_tests())?;
    let is_lacking = |item: &&Item| {
        !item.name.contains(char::is_lowercase)
            && !file.names(&file.root.span).contains(&*item.name)
    };
    let lacking = offered.with_role(Role::Definition).filter(is_lacking);
    let last = old
        .children
        .iter()
        .rposition(|it| it.role == Role::Definition);
    let last = last.filter(|&it| !old.children[it].name.contains(char::is_lowercase))?;
    let indent = file.inner_indent(old, file.indent());
    let mut lines = lacking.map(|it| new.reindented(&new.extent(it), &indent, file.indent()));
    let lines = Some(lines.join("\n")).filter(|it| !it.is_empty())?;
    Some(file.insertion(old, last + 1, &lines, 0))
}

/// Opens the test with those steps of its set-up that the file's lacks. `None` if its other hooks
/// do more than the file's, as they may have to undo those steps.
fn steps_into_test(merge: &Merge, hooks: &[&Item]) -> Option<Splice> {
    let (file, new, test) = (merge.file, merge.new, merge.chain.test);
    let scopes = || merge.levels.iter().map(|level| level.old);
    let old_hooks = scopes().flat_map(|it| it.with_role(Role::SetUp));
    let old_names = old_hooks.flat_map(|it| file.names(&it.span)).collect_vec();
    let done = scopes().flat_map(|it| file.steps_in(it));
    let done = done.map(|it| file.fingerprint(&it)).collect_vec();
    let mut steps = Vec::new();
    for hook in hooks {
        let own = new.steps(hook);
        if own.is_empty() && !new.names(&hook.span).all(|it| old_names.contains(&it)) {
            return None;
        }
        // A call of the inherited hook means nothing in a test.
        let is_new = |step: &Span| {
            !done.contains(&new.fingerprint(step)) && !new.names(step).contains(&*hook.name)
        };
        steps.extend(own.into_iter().filter(is_new));
    }
    let mut tokens = new.tokens_in(&test.body).iter();
    let first = tokens.find(|it| it.kind != Kind::Comment && new.slice(&it.span) != "{")?;
    let at = Some(new.lead(first.span.start)).filter(|&it| new.starts_line(it))?;
    let lines = steps.iter();
    let lines = lines.map(|it| new.reindented(it, new.indent_at(at), new.indent()) + "\n");
    let start = new.line_start(at);
    Some((start..start, lines.collect()))
}

impl TestFile {
    /// The statements of `hook`, if it runs before each test.
    fn steps(&self, hook: &Item) -> Vec<Span> {
        let found =
            (self.tree.iter()).flat_map(|it| captures::run(self.syntax.outline, it, &self.text));
        let steps = found.filter_map(|it| it.get("step").cloned());
        let own = steps.filter(|it| encloses(&hook.span, it) && !self.fingerprint(it).is_empty());
        own.sorted_by_key(|it| it.start).collect()
    }

    fn steps_in(&self, scope: &Item) -> Vec<Span> {
        let hooks = scope.with_role(Role::SetUp);
        hooks.flat_map(|it| self.steps(it)).collect()
    }
}
