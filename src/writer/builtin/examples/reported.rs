//! With no model, a bug report is reproduced by its own code, written down as a test.

use itertools::Itertools;

use super::find::{Expected, Finder, Trust};
use super::snippet::{Snippet, blocks};
use super::{STEPS, Script, Verdict, judge, squeezed};
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::protocol::Detail;
use crate::explore::{Draft, Expr, Step, read};
use crate::journal::{Candidate, Oracle};
use crate::project::{self, Lead};
use crate::source::Function;
use crate::testfile::TestFile;
use crate::writer::builtin::Builtin;
use crate::writer::builtin::target::Target;
use crate::writer::model::reply;
use crate::writer::reproduce::of_report;
use crate::writer::{Brief, Inquiry, Reproduction};

const NO_SANDBOX: &str = "there is no sandbox here, and a report's code is never run without one";
const NO_SNIPPET: &str =
    "the report has no code that calls this project, and only a model can read its prose";
const UNCLEAR: &str =
    "its code does not run as it stands, or does not give a value like the expected one";

impl Builtin {
    pub(in crate::writer::builtin) fn run_snippet(
        &mut self,
        brief: &Brief,
        inquiry: &Inquiry,
    ) -> Result<Reproduction> {
        if !brief.tree.is_sandboxed() {
            return Ok(Reproduction::given_up(NO_SANDBOX));
        }
        let blocks = blocks(inquiry.report);
        let Some((block, lead)) =
            (blocks.iter()).find_map(|it| Some((it, called(it, inquiry.leads)?)))
        else {
            return Ok(Reproduction::given_up(NO_SNIPPET));
        };
        let mut answer = Reproduction::default();
        if lead.path != brief.module.path {
            answer.file = Some(lead.path.clone());
            return Ok(answer);
        }
        let Some((mut target, mut lab)) = self.open(brief)? else {
            return Ok(Reproduction::given_up(NO_SNIPPET));
        };
        let test = match ready_test(brief, block) {
            Some(test) => Some(test),
            None => transcribed(&mut target, &mut lab, &lead.function, block, inquiry.report)?,
        };
        let Some(test) = test else {
            return Ok(Reproduction::given_up(UNCLEAR));
        };
        answer.proposal.candidates.push(Candidate {
            function: Some(lead.function.qualified.clone()),
            ..test
        });
        answer.is_last = true;
        Ok(answer)
    }
}

/// The likeliest function that the code calls, or else the likeliest of a class that it builds.
fn called<'l>(code: &str, leads: &'l [Lead]) -> Option<&'l Lead> {
    let calls = |name: &str| project::calls(code, name);
    let is_built = |it: &&Lead| it.function.owner.as_deref().is_some_and(calls);
    let is_called = |it: &&Lead| calls(&it.function.name);
    let reachable = leads
        .iter()
        .filter(|it| it.function.owner.is_none() || is_built(it));
    (reachable.clone().find(is_called))
        .or_else(|| leads.iter().find(is_built))
        .or_else(|| leads.iter().find(is_called))
}

/// The reporter may have written the test already.
fn ready_test(brief: &Brief, block: &str) -> Option<Candidate> {
    let code = reply::with_imports(brief, block.into());
    let file = TestFile::parse(brief.language.tests, &brief.home.path, &code);
    let test = reply::candidate(&file, file.tests.first()?, Oracle::Spec);
    Some(of_report(test, true, None))
}

fn transcribed(
    target: &mut Target,
    lab: &mut Lab,
    function: &Function,
    block: &str,
    report: &str,
) -> Result<Option<Candidate>> {
    let finder = Finder {
        spelling: &target.dialect.spelling,
        knows: &|_| true,
        owner: None,
    };
    let mut snippet = finder.snippet(block, report);
    drop_own_imports(target, &mut snippet);
    let as_written = |code: &String| Step::Do(Expr::code(code));
    let mut steps = snippet.statements.iter().map(as_written).collect_vec();
    let (mut quote, mut against) = (None, None);
    if let (Some((call, is_printed)), Some((expected, words))) = (snippet.last(), &snippet.expected)
    {
        steps.pop();
        let script = Script {
            steps: (snippet.imports.iter().map(as_written))
                .chain(steps.clone())
                .collect(),
            call: target.read(call),
            expected: match expected {
                Expected::Value(text) if is_printed => Expected::Printed(text.clone()),
                _ => expected.clone(),
            },
            quote: String::new(),
            trust: Trust::Full,
        };
        let outcomes = lab.probe(vec![script.probe(target)], Detail::Trace, STEPS)?;
        match outcomes.first().map(|it| judge(target, &script, it)) {
            Some(Verdict::Holds(check) | Verdict::Fails(check)) => steps.push(check),
            _ => return Ok(None),
        }
        quote = Some(words.clone());
        against = (steps.len() == 1)
            .then(|| says_otherwise(target, &finder, call, expected))
            .flatten();
    }
    let imported = snippet
        .imports
        .iter()
        .flat_map(|it| read::names(it))
        .collect_vec();
    (target.subject.api.names).retain(|name, _| !imported.contains(&name.as_str()));
    let mut test = target.candidate(function, &draft(function, steps), None);
    let is_missing =
        |import: &&String| !(import.contains("assert") && test.code.contains("node:assert"));
    let imports = snippet.imports.iter().filter(is_missing);
    test.code = imports.map(|it| format!("{it}\n")).collect::<String>() + &test.code;
    Ok(Some(of_report(Candidate { quote, ..test }, true, against)))
}

fn draft(function: &Function, steps: Vec<Step>) -> Draft {
    // A draft is indented line by line.
    let lines = steps.into_iter().flat_map(|step| match step {
        Step::Do(Expr::Code(code)) if code.lines().next().is_some_and(|it| it.ends_with(':')) => {
            code.lines().map(|it| Step::Do(Expr::code(it))).collect()
        }
        step => vec![step],
    });
    Draft {
        subject: function.qualified.clone(),
        behaviour: "does what the report expects".into(),
        is_vague: false,
        scenarios: vec![lines.collect()],
        frozen: false,
    }
}

/// The reporter's path to a module is not the test's, so the draft imports the module's names anew.
fn drop_own_imports(target: &Target, snippet: &mut Snippet) {
    let own = |name: &str| (target.api.names.get(name)).is_some_and(|it| it.module.is_none());
    let statements = &mut snippet.statements;
    snippet.imports.retain(|import| {
        if !import.contains(['"', '\'']) {
            return true;
        }
        let mut is_own = false;
        for name in read::names(import) {
            is_own |= own(name);
            for member in target.api.names.keys().filter(|it| own(it) && !own(name)) {
                let qualified = format!("{name}.{member}");
                for statement in statements.iter_mut().filter(|it| it.contains(&qualified)) {
                    *statement = statement.replace(&qualified, member);
                    is_own = true;
                }
            }
        }
        !is_own
    });
}

/// An example of the docs, or a line of a test, in which the same call has another result.
fn says_otherwise(
    target: &Target,
    finder: &Finder,
    call: &str,
    expected: &Expected,
) -> Option<String> {
    let docs =
        (target.module.functions.iter()).filter_map(|it| Some(it.doc.as_ref()?.text.as_str()));
    let texts = docs.chain(target.manuals.iter().copied());
    let examples = texts.flat_map(|text| finder.statements(text));
    let checks = target.existing.lines().flat_map(|line| finder.inline(line));
    let differs = |theirs: &Expected| match (theirs, expected) {
        (Expected::Value(a) | Expected::Printed(a), Expected::Value(b)) => {
            !target.read(a).agrees_with(&target.read(b))
        }
        _ => theirs != expected,
    };
    let mut same_call = (examples.chain(checks))
        .filter(|it| it.trust == Trust::Full && squeezed(&it.code) == squeezed(call));
    same_call
        .find(|it| it.expected.as_ref().is_some_and(differs))
        .map(|it| it.quote)
}
