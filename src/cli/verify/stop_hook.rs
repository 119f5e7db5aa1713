//! `verify --stop-hook`: whether a coding agent may end its turn. Claude Code, Codex and Gemini CLI
//! all send and read the same JSON.

use std::io::IsTerminal;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Args, choose, judge, output};
use crate::cli::{Context, printable};
use crate::error::Result;
use crate::workspace::Memo;

/// How often the same refusals send an agent back. The user may have asked for just what is refused.
const MOST_BLOCKS: u32 = 3;
/// An agent mends these first, and then hears of the rest.
const MOST_SHOWN: usize = 12;

/// It blocks only for a verdict, never for trouble of tw-loop's own.
pub fn answer(context: &Context, args: &Args) -> Value {
    let input = Some(std::io::stdin()).filter(|it| !it.is_terminal());
    let event: Option<Value> = input.and_then(|it| serde_json::from_reader(it).ok());
    // An agent that writes for a session answers to that session's gate, and is asked for red tests.
    if std::env::var_os("TW_LOOP_PHASE").is_some() {
        return json!({});
    }
    verdict(context, args, &event.unwrap_or_default()["session_id"]).unwrap_or_else(|error| {
        let hint = error.hint.map(|it| format!("\n{it}")).unwrap_or_default();
        tell_user(&format!(
            "tw-loop could not check the tests: {}{hint}",
            error.message
        ))
    })
}

fn verdict(context: &Context, args: &Args, session: &Value) -> Result<Value> {
    let repo = context.repo()?;
    let chosen = choose::work_in_progress(&repo, false)?;
    let tree = repo.git_output(&["rev-parse", &format!("{}^{{tree}}", chosen.range.head)])?;
    let passed = Memo::new(&repo, "passed", &(&chosen.range.base, tree, args.strict));
    if passed.recall() == Some(true) {
        return Ok(json!({}));
    }
    let found = judge(context, args, &chosen)?;
    if found.passes(args.strict) {
        passed.keep(&true)?;
        let unproven = found.tests.iter().filter(|it| !it.standing.is_proven());
        return Ok(
            match unproven.map(|it| &it.case).take(MOST_SHOWN).join(", ") {
                names if names.is_empty() => json!({}),
                names => tell_user(&format!(
                    "tw-loop could not prove {names}; `tw-loop verify` says why"
                )),
            },
        );
    }

    let refused = found
        .tests
        .iter()
        .filter(|it| it.standing.fails(args.strict));
    let refused = refused.map(|it| it.case.to_string()).collect_vec();
    let violations = found
        .violations
        .iter()
        .map(|it| (it.kind, &it.path, &it.test))
        .collect_vec();
    let blocks = Memo::new(&repo, "blocks", &(session, refused, violations));
    let count: u32 = blocks.recall().unwrap_or_default();
    let findings = output::refusals(&found, args.strict)
        .iter()
        .take(MOST_SHOWN)
        .join("");
    if count >= MOST_BLOCKS {
        return Ok(tell_user(&format!(
            "tw-loop still refuses this work:\n{findings}"
        )));
    }
    blocks.keep(&(count + 1))?;
    let reason = format!(
        "tw-loop refuses this work:\n{findings}Mend each, then run `tw-loop verify`. \
         If the user asked for exactly this, leave it, and tell them what is refused."
    );
    Ok(json!({"decision": "block", "reason": printable(&reason)}))
}

fn tell_user(message: &str) -> Value {
    json!({"systemMessage": printable(message)})
}
