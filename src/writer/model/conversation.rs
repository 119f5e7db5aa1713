//! One request to a model at an endpoint: its calls of tools are answered until it replies.

use itertools::Itertools;

use super::context::fit;
use super::tools::Tools;
use super::{Request, Respondent};
use crate::error::Result;
use crate::llm::{Client, Prompt, Reply, Step, estimate_tokens};
use crate::writer::Brief;

/// The most tokens that one call gives back.
const RESULT_TOKENS: usize = 3000;
/// With less room than this, another call could show nothing of use.
const LEAST_ROOM: usize = 400;
const NO_MORE: &str = "\n(No calls are left. Reply now.)";
/// Stands for the code of the last `run`, so that it need not be written twice.
const AS_RUN: &str = "AS RUN";

impl Respondent for Client {
    type Answer = Reply;
    const CLAIMS_AT_ONCE: usize = 12;

    fn answer(&self, brief: &Brief, request: &Request) -> Result<Option<Reply>> {
        let reply = match converse(self, brief, request)? {
            // It would not stop calling, so it is asked as a model without tools is.
            Reply::Calls(_) => self.ask(&Prompt {
                tools: &[],
                ..opening(request)
            })?,
            reply => reply,
        };
        Ok(Some(reply).filter(|reply| *reply != Reply::ContextFull))
    }

    fn expect(&self, request: &Request) -> Result<()> {
        self.ask_early(&opening(request))
    }

    fn finish(&self) -> Result<()> {
        self.abandon_early()
    }
}

fn opening(request: &Request) -> Prompt<'_> {
    Prompt {
        aside: &request.aside,
        tools: match request.most_calls {
            0 => &[],
            _ => Tools::offered(request.view),
        },
        ..Prompt::new(request.purpose.name(), &request.system, &request.user)
    }
}

fn converse(client: &Client, brief: &Brief, request: &Request) -> Result<Reply> {
    let mut tools = Tools::new(brief, request.view);
    let (mut steps, mut calls_left) = (vec![], request.most_calls);
    loop {
        let prompt = Prompt {
            steps: &steps,
            must_answer: calls_left == 0,
            ..opening(request)
        };
        let asked = match client.ask(&prompt)? {
            Reply::Calls(asked) if calls_left > 0 => asked,
            Reply::Text(text) => return Ok(Reply::Text(with_draft(text, tools.draft()))),
            reply => return Ok(reply),
        };
        let mut room = (request.room).saturating_sub(prompt.tokens() as usize + asked.tokens());
        let mut results = vec![];
        for call in &asked.calls {
            let result = match calls_left {
                0 => "It was not run.".to_owned(),
                _ => fit(&tools.call(call)?, room.clamp(LEAST_ROOM, RESULT_TOKENS)),
            };
            calls_left = calls_left.saturating_sub(1);
            room = room.saturating_sub(estimate_tokens(&result));
            results.push(result);
        }
        if room < LEAST_ROOM {
            calls_left = 0;
        }
        if let Some(last) = results.last_mut().filter(|_| calls_left == 0) {
            last.push_str(NO_MORE);
        }
        steps.push(Step { asked, results });
    }
}

fn with_draft(reply: String, draft: Option<&str>) -> String {
    let hands_in = |line: &str| line.trim_matches(['`', '*', '.', ' ']) == AS_RUN;
    match draft.filter(|_| reply.lines().any(hands_in)) {
        // The draft comes last, so that a test of the same name in the reply takes its place.
        Some(draft) => [&reply, "``````", draft, "``````"].iter().join("\n"),
        None => reply,
    }
}
