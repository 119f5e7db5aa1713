//! An OpenAI-compatible endpoint on loopback whose answers come from a closure.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wiremock::matchers::method;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub struct Model {
    pub url: String,
    prompts: Arc<Mutex<Vec<Prompt>>>,
    _server: MockServer,
}

#[derive(Debug, Clone)]
pub struct Prompt {
    /// `hunt`, `spec`, `gaps`, `mutants`, `revise`, `witness`, `fix` or `green`, from the "# Task:" heading.
    pub task: String,
    pub text: String,
    /// The names of the tools on offer, and the results of the calls so far.
    pub tools: Vec<String>,
    pub results: Vec<String>,
}

/// A reply that is prose and one fenced file.
pub fn fenced(code: &str) -> String {
    format!("Here you are.\n\n```\n{}\n```\n", code.trim_matches('\n'))
}

impl Model {
    /// An answer of the form `CALL NAME JSON` calls a tool, and `FULL` says that the context is.
    pub fn new(answer: impl Fn(&Prompt) -> String + Send + Sync + 'static) -> Self {
        let prompts = Arc::new(Mutex::new(vec![]));
        let seen = Arc::clone(&prompts);
        let respond = move |request: &Request| {
            let prompt = Prompt::of(&request.body_json().unwrap());
            let content = answer(&prompt);
            let usage = json!({"prompt_tokens": prompt.text.len() / 4, "completion_tokens": content.len() / 4});
            seen.lock().unwrap().push(prompt);
            if content == "FULL" {
                let error = json!({"code": "context_length_exceeded", "message": "maximum context length exceeded"});
                return ResponseTemplate::new(400).set_body_json(json!({"error": error}));
            }
            let message = match content
                .strip_prefix("CALL ")
                .and_then(|it| it.split_once(' '))
            {
                Some((name, arguments)) => {
                    json!({"tool_calls": [{"id": "c", "function": {"name": name, "arguments": arguments}}]})
                }
                None => json!({"role": "assistant", "content": content}),
            };
            let choice = json!({"message": message, "finish_reason": "stop"});
            ResponseTemplate::new(200).set_body_json(json!({"choices": [choice], "usage": usage}))
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let server = runtime.block_on(async {
            let server = MockServer::start().await;
            Mock::given(method("POST"))
                .respond_with(respond)
                .mount(&server)
                .await;
            server
        });
        Self {
            url: format!("{}/v1", server.uri()),
            prompts,
            _server: server,
        }
    }

    /// Answers each task with its fenced code, and any other with prose.
    pub fn by_task(answers: &[(&str, &str)]) -> Self {
        let answers: Vec<(String, String)> = answers
            .iter()
            .map(|(task, code)| (task.to_string(), fenced(code)))
            .collect();
        Self::new(move |prompt| {
            let answer = answers.iter().find(|(task, _)| *task == prompt.task);
            answer.map_or("I have nothing to add.".into(), |(_, reply)| reply.clone())
        })
    }

    /// The flags that select this model, followed by `more`.
    pub fn args<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        [more, &["--model", "scripted", "--base-url", &self.url]].concat()
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        self.prompts.lock().unwrap().clone()
    }
}

impl Prompt {
    fn of(request: &Value) -> Self {
        let messages = request["messages"].as_array().unwrap().iter();
        let results = messages.clone().filter(|message| message["role"] == "tool");
        let results = results
            .map(|it| it["content"].as_str().unwrap().to_owned())
            .collect();
        let tools = request["tools"].as_array().into_iter().flatten();
        let tools = tools
            .map(|it| it["function"]["name"].as_str().unwrap().to_owned())
            .collect();
        let text = messages
            .filter_map(|message| message["content"].as_str())
            .collect::<Vec<_>>()
            .join("\n");
        let task = text
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix("# Task: "))
            .unwrap_or_default()
            .to_owned();
        Self {
            task,
            text,
            tools,
            results,
        }
    }
}
