//! Reads a reply: its tests, deferrals, questions or patch. What can be repaired by rule is.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use crate::journal::{
    Candidate, Deferral, Edit, Ground, Oracle, Refusal, RefusalKind, RepoPath, Suspicion,
};
use crate::languages;
use crate::llm::{Reply, code_blocks};
use crate::pattern::pattern;
use crate::source::{self, Module};
use crate::testfile::{Placement, Test, TestFile};
use crate::writer::{Brief, Offer, Patch, Proposal, Question, Witness};

/// A reply that repeats itself for ever must not cost a run for each repeat.
pub const MAX_TESTS: usize = 60;

static REMARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^[\s`*#/-]*(DEFER|QUESTION) +`?([\w.:$]*[\w$])(?:\(\))?`?: *(.+?)`?$")
});

pub fn text_of(reply: &Reply) -> &str {
    match reply {
        Reply::Text(text) | Reply::CutOff(text) => text,
        Reply::Calls(_) | Reply::ContextFull => "",
    }
}

/// The fenced blocks, or the whole reply if it has none.
fn blocks(reply: &Reply) -> Vec<String> {
    let mut blocks = code_blocks(text_of(reply));
    if blocks.is_empty() {
        blocks.push(text_of(reply).to_owned());
    }
    blocks.iter().map(|block| textwrap::dedent(block)).collect()
}

pub fn proposal(brief: &Brief, reply: &Reply, oracle: Oracle) -> Proposal {
    let mut proposal = remarks(brief, text_of(reply));
    let mut named = BTreeSet::new();
    for block in blocks(reply) {
        let file = TestFile::parse(
            brief.language.tests,
            &brief.home.path,
            &with_imports(brief, block),
        );
        let new = file.tests.iter().filter(|test| !named.contains(&test.name));
        (proposal.candidates).extend(new.map(|test| candidate(&file, test, oracle)));
        named.extend(file.tests.iter().map(|test| test.name.clone()));
    }
    for candidate in proposal
        .candidates
        .iter_mut()
        .filter(|it| it.suspicion.is_some())
    {
        if let Some(whole) = standing_alone(brief, &candidate.code) {
            candidate.code = whole;
        }
    }
    let cut_off = matches!(reply, Reply::CutOff(_));
    if cut_off {
        proposal.candidates.pop();
    }
    proposal.candidates = proposal
        .candidates
        .into_iter()
        .unique_by(|test| test.code.clone())
        .take(MAX_TESTS)
        .collect();
    if proposal.candidates.is_empty()
        && proposal.deferrals.is_empty()
        && proposal.questions.is_empty()
    {
        let detail = match cut_off {
            true => "it was cut off at the token limit before one whole test; write fewer, shorter tests".to_owned(),
            false => format!("it holds no {} test that parses, in a fenced code block", brief.home.framework.name),
        };
        proposal
            .refusals
            .push(Refusal::new(RefusalKind::NoTest, detail));
    }
    proposal
}

/// A test with all that it takes from the test file, and without its labels: people run it from a report.
fn standing_alone(brief: &Brief, code: &str) -> Option<String> {
    let home = &brief.home.path;
    let old = brief.tree.read(home).ok()?.unwrap_or_default();
    let file = TestFile::parse(brief.language.tests, home, &old);
    let placed = file
        .place(&file.reparse(code).without_labels(), &Placement::default())
        .ok()?;
    let file = file.reparse(&placed.text);
    Some(file.isolate(file.test(&placed.name)?))
}

/// The `DEFER` and `QUESTION` lines that name a function of the target.
pub fn remarks(brief: &Brief, text: &str) -> Proposal {
    let mut proposal = Proposal::default();
    for (_, [kind, name, words]) in REMARK.captures_iter(text).map(|found| found.extract()) {
        let Some(function) = brief.module.function(&name.replace("::", ".")) else {
            continue;
        };
        let function = function.qualified.clone();
        match kind {
            "DEFER" => proposal
                .deferrals
                .push(Deferral::new(&brief.module.path, &function, words)),
            _ => proposal.questions.push(Question {
                function,
                text: words.into(),
            }),
        }
    }
    proposal
}

/// One test of a file, with what its comments say of it. `oracle` is the best that it can have.
pub fn candidate(file: &TestFile, test: &Test, oracle: Oracle) -> Candidate {
    let labelled = |label: &str| {
        let is_labelled = |line: &String| line.trim_start().to_lowercase().starts_with(label);
        let mut lines = test.comments.iter().skip_while(|line| !is_labelled(line));
        let mut value = lines.next()?.trim().get(label.len()..)?.trim().to_owned();
        // A long quote runs on until its closing mark.
        while value.starts_with('"') && value.matches('"').count() % 2 == 1 {
            let Some(more) = lines.next() else { break };
            value = format!("{value} {}", more.trim());
        }
        Some(value)
    };
    let suspected = labelled("suspect:");
    let suspicion = suspected.as_ref().map(|function| Suspicion {
        ground: match (labelled("valid:"), labelled("law:")) {
            (Some(valid_because), _) => Ground::crash(valid_because),
            (None, Some(law)) => Ground::Law {
                law,
                guessed: false,
            },
            (None, None) => Ground::Reading,
        },
        by_rule: false,
        cause: format!("{function}: {}", labelled("cause:").unwrap_or_default()),
        expected: labelled("expected:").unwrap_or_default(),
        given: labelled("given:"),
        got: labelled("got:").unwrap_or_default(),
    });
    let quote = labelled("spec:").filter(|_| oracle == Oracle::Spec || suspicion.is_some());
    let unquoted = quote
        .as_ref()
        .is_some_and(|quote| quote.trim_matches(['"', '.']).eq_ignore_ascii_case("none"));
    Candidate {
        function: (suspected.or_else(|| labelled("covers:")))
            .map(|name| name.trim_matches(['`', '(', ')']).replace("::", ".")),
        behaviour: behaviour(&test.name),
        oracle: if unquoted { Oracle::Inferred } else { oracle },
        quote: quote
            .filter(|_| !unquoted)
            .map(|quote| without_marks(&quote).to_owned()),
        code: file.isolate(test),
        file: None,
        support: vec![],
        transcribed: false,
        seen_to_pass: false,
        likely_catches: vec![],
        suspicion,
    }
}

pub fn without_marks(quote: &str) -> &str {
    let inside = |(open, close): (char, char)| quote.strip_prefix(open)?.strip_suffix(close);
    [('"', '"'), ('“', '”'), ('\'', '\'')]
        .into_iter()
        .find_map(inside)
        .unwrap_or(quote)
}

/// A test's name as words: `test_total_rounds` gives "total rounds".
fn behaviour(name: &[String]) -> String {
    match name.last() {
        Some(title) if title.split(' ').count() > 4 => title.clone(),
        Some(title) if title.contains(' ') => name[name.len().saturating_sub(2)..].join(" "),
        Some(identifier) => {
            let snake = identifier.to_snake_case();
            snake
                .strip_prefix("test_")
                .unwrap_or(&snake)
                .replace('_', " ")
        }
        None => String::new(),
    }
}

/// Adds the lines of the test file's header that `code` needs and lacks.
pub fn with_imports(brief: &Brief, code: String) -> String {
    let file = TestFile::parse(brief.language.tests, &brief.home.path, &code);
    let outside_tests = file
        .tests
        .iter()
        .fold(code.clone(), |rest, test| rest.replace(&test.text, ""));
    let words = |text: &str| source::words(text).map(str::to_owned).collect_vec();
    let is_code = |line: &&str| {
        !line
            .trim_start()
            .starts_with(brief.module.syntax.line_comment)
    };
    let declared = words(&outside_tests.lines().filter(is_code).join("\n"));
    let is_missing = |name: &&String| {
        !declared.contains(name) && file.tests.iter().any(|test| test.mentions.contains(name))
    };
    let module = brief.module;
    let functions = module
        .functions
        .iter()
        .filter(|function| function.owner.is_none())
        .map(|function| &function.name);
    let ours = functions.chain(module.definitions.iter().map(|definition| &definition.name));
    let names = ours.filter(is_missing).unique().join(", ");
    let imports_module = words(&brief.home.module)
        .last()
        .is_some_and(|stem| declared.contains(stem));
    let lacking = statements(&brief.home.header).filter_map(|line| match line.contains("NAME") {
        true => (!names.is_empty() && !imports_module).then(|| line.replace("NAME", &names)),
        false => words(&line)
            .iter()
            .any(|word| is_missing(&word))
            .then_some(line),
    });
    // A package clause must stay first, and those languages need no import of the target.
    if code.lines().any(|line| line.starts_with("package ")) {
        return code;
    }
    lacking.map(|line| line + "\n").collect::<String>() + &code
}

/// A header's lines, each of which can stand alone: Go's `import (…)` is taken apart.
fn statements(header: &str) -> impl Iterator<Item = String> {
    let lines = header
        .lines()
        .filter(|line| !matches!(line.trim(), "" | "import (" | ")"));
    lines.map(|line| match line.strip_prefix('\t') {
        Some(package) => format!("import {package}"),
        None => line.to_owned(),
    })
}

pub fn witness(brief: &Brief, reply: &Reply) -> Witness {
    let holds_test = |code: &String| {
        !TestFile::parse(brief.language.tests, &brief.home.path, code)
            .tests
            .is_empty()
    };
    match blocks(reply).into_iter().rfind(holds_test) {
        Some(code) if matches!(reply, Reply::Text(_)) => Witness::Test(with_imports(brief, code)),
        _ if text_of(reply).contains("UNSPECIFIED") => Witness::Unspecified,
        _ => Witness::None,
    }
}

/// The answer under each heading `Case N`. A case that has none is left out.
pub fn witnesses(brief: &Brief, reply: &Reply) -> HashMap<usize, Witness> {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(?:#{2,} +|\*+)?Case (\d+)\b"));
    let text = text_of(reply);
    let headings = HEADING
        .captures_iter(text)
        .map(|found| (found.get_match().start(), found[1].parse().ok()));
    let end = matches!(reply, Reply::Text(_)).then_some((text.len(), None));
    let cases = headings
        .chain(end)
        .tuple_windows()
        .filter_map(|((start, number), (end, _))| {
            Some((
                number?,
                witness(brief, &Reply::Text(text[start..end].to_owned())),
            ))
        });
    cases
        .filter(|(_, heard)| !matches!(heard, Witness::None))
        .collect()
}

/// A reply with no usable code gives an empty patch, to be refused and asked again.
pub fn patch(brief: &Brief, reply: &Reply) -> Offer {
    static DECLINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(NO FIX|DISPUTED)[:`* ]*([^\n]*)"));
    if let Some((_, [kind, why])) = DECLINE
        .captures(text_of(reply))
        .map(|found| found.extract())
        && code_blocks(text_of(reply)).is_empty()
    {
        let why = why.trim().trim_end_matches(['.', '`']).to_owned();
        return match kind {
            "DISPUTED" => Offer::Dispute(why),
            _ => Offer::Nothing(Some(why).filter(|why| !why.is_empty())),
        };
    }
    let edits = match reply {
        Reply::Text(text) => edits_in(brief, text),
        _ => vec![],
    };
    Offer::Patch(Patch {
        edits,
        suggestion_only: false,
    })
}

/// Each block is merged into the file that it is labelled with. Of those with no label, the last
/// that changes the target counts.
fn edits_in(brief: &Brief, reply: &str) -> Vec<Edit> {
    let module = brief.module;
    let found = crate::writer::blocks::blocks(reply, module.syntax.line_comment);
    let mut pieces = (found
        .iter()
        .map(|it| (it.label(), textwrap::dedent(&it.code))))
    .collect_vec();
    if pieces.is_empty() {
        pieces.push((None, textwrap::dedent(reply)));
    }
    let holds_tests = |code: &str| {
        let file = TestFile::parse(brief.language.tests, &brief.home.path, code);
        module.inline_tests.is_empty() && !file.tests.is_empty()
    };
    pieces.retain(|(_, code)| !holds_tests(code));
    let mut texts: BTreeMap<RepoPath, String> = BTreeMap::new();
    let unlabelled = pieces.iter().filter(|(label, _)| label.is_none()).rev();
    let mut merged = unlabelled.filter_map(|(_, code)| module.with_definitions(code));
    texts.extend((merged.find(|it| *it != module.text)).map(|it| (module.path.clone(), it)));
    let committed = |path: &RepoPath| {
        let is_known = brief.tree.files().contains(path);
        is_known.then(|| brief.tree.read(path).ok()?).flatten()
    };
    for (label, code) in &pieces {
        let Some(path) = label.as_ref().map(|it| meant_by(brief, it)) else {
            continue;
        };
        let text = match texts.get(&path).cloned().or_else(|| committed(&path)) {
            Some(old) => languages::of(&path).and_then(|it| {
                Module::parse(it.source, &path, old)
                    .ok()?
                    .with_definitions(code)
            }),
            None => Some(code.clone()),
        };
        texts.extend(text.map(|text| (path, text)));
    }
    texts.retain(|path, text| committed(path).as_ref() != Some(text));
    let edits = texts.into_iter().map(|(path, text)| Edit { path, text });
    edits.collect()
}

/// A label may give only the end of a path.
fn meant_by(brief: &Brief, label: &RepoPath) -> RepoPath {
    let files = brief.tree.files();
    let likeliest_first = files
        .iter()
        .filter(|it| *it == label)
        .chain([&brief.module.path]);
    let mut known = likeliest_first.chain(files);
    known
        .find(|it| it.ends_with(label))
        .unwrap_or(label)
        .clone()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::languages::python;

    fn read(comments: &str, oracle: Oracle) -> Candidate {
        let code = format!("{comments}\ndef test_total_rounds_up():\n    assert total(1) == 2\n");
        let file = TestFile::parse(python::LANGUAGE.tests, "test_a.py".into(), &code);
        candidate(&file, &file.tests[0], oracle)
    }

    #[test]
    fn each_import_of_a_go_header_can_be_taken_alone() {
        let header = "package a_test\n\nimport (\n\t\"testing\"\n\n\tb \"example.com/a\"\n)\n";
        assert_eq!(
            statements(header).collect_vec(),
            [
                "package a_test",
                "import \"testing\"",
                "import b \"example.com/a\""
            ]
        );
    }

    #[test]
    fn comments_give_the_quote_and_the_function() {
        let test = read(
            "# covers: Cart.total\n# Spec: \"Totals are\n# rounded up.\"",
            Oracle::Spec,
        );
        assert_eq!(test.quote.as_deref(), Some("Totals are rounded up."));
        assert_eq!(test.function.as_deref(), Some("Cart.total"));
        assert_eq!(test.behaviour, "total rounds up");
    }

    #[test]
    fn a_quote_never_lifts_a_test_whose_writer_saw_the_body() {
        let test = read("# spec: \"Totals are rounded up.\"", Oracle::Observed);
        assert_eq!((test.oracle, test.quote), (Oracle::Observed, None));
        assert_eq!(read("# spec: none", Oracle::Spec).oracle, Oracle::Inferred);
    }
}
