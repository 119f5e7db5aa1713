//! Real coding agents, each through a fix and a test, and under the stop hook, against a scripted endpoint in its own wire format.
//! They run in a network namespace that has only loopback, with a dummy key and a home of their own.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use wiremock::matchers::method;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::support::{Ran, Repo, outcomes, tool, with_tw_loop_on_path};

const BUGGY: &str = r#"def sign(n):
    """Returns -1 for a negative number, and 1 otherwise."""
    if n < -1:
        return -1
    return 1


def twice(n):
    return n * 2
"#;
const OLD: &str = "from calc import sign\n\n\ndef test_sign():\n    assert sign(5) == 1\n";
const RED: &str = "\n\n# spec: \"Returns -1 for a negative number\"\ndef test_sign_of_minus_one():\n    assert sign(-1) == -1\n";
const GREEN: &str = "from calc import twice\n\n\ndef test_twice():\n    assert twice(4) == 8\n";

/// Set in the run of a test that is inside the namespace.
const INSIDE: &str = "REAL_AGENT_IS_CUT_OFF";
const KEY: &str = "dummy";

/// A file that the scripted model wants written, whole.
struct Edit {
    path: &'static str,
    text: String,
}

impl Edit {
    fn for_request(request: &Value) -> Option<Self> {
        let text = request.to_string();
        let task = match text.contains("tw-loop refuses this work") {
            true => "gaps",
            false => text.rsplit_once("# Task: ")?.1.split('\\').next()?,
        };
        let (path, text) = match task {
            "spec" | "witness" => ("tests/test_calc.py", format!("{OLD}{RED}")),
            "fix" => ("calc.py", BUGGY.replace("n < -1", "n < 0")),
            "gaps" => ("tests/test_twice.py", GREEN.into()),
            _ => return None,
        };
        Some(Self { path, text })
    }
}

/// How many results of tool calls a request holds, where each has `mark`.
fn results(request: &Value, mark: &str) -> usize {
    request.to_string().matches(&format!("\"{mark}\"")).count()
}

fn stream(events: &[Value]) -> ResponseTemplate {
    let event = |data: &Value| match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    };
    let body: String = events.iter().map(event).collect();
    ResponseTemplate::new(200).set_body_raw(body, "text/event-stream")
}

/// Claude Code writes over a file only once it has read it.
fn anthropic_messages(request: &Value) -> ResponseTemplate {
    let step = results(request, "tool_result");
    let call = |name: &str, input: Value| {
        (
            json!({"type": "tool_use", "id": format!("toolu_{step}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        )
    };
    let (block, delta, stop) = match (Edit::for_request(request), step) {
        (Some(edit), 0) => call("Read", json!({"file_path": edit.path})),
        (Some(edit), 1) => call(
            "Write",
            json!({"file_path": edit.path, "content": edit.text}),
        ),
        _ => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "Done."}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": format!("msg_{step}"), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "usage": usage});
    stream(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

/// Codex's model calls its tools from a script.
fn openai_responses(request: &Value) -> ResponseTemplate {
    let step = results(request, "custom_tool_call_output");
    let item = match (Edit::for_request(request), step) {
        (Some(Edit { path, text }), 0) => {
            let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch");
            let script = format!("await tools.apply_patch({})", json!(patch));
            json!({"type": "custom_tool_call", "call_id": "call_0", "name": "exec", "input": script})
        }
        _ => json!({"type": "message", "role": "assistant",
            "content": [{"type": "output_text", "text": "Done."}]}),
    };
    let response = json!({"id": format!("resp_{step}")});
    stream(&[
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ])
}

fn gemini_content(request: &Value) -> ResponseTemplate {
    let step = results(request, "functionResponse");
    let part = match (Edit::for_request(request), step) {
        (Some(edit), 0) => json!({"functionCall": {"name": "write_file",
            "args": {"file_path": edit.path, "content": edit.text}}}),
        _ => json!({"text": "Done."}),
    };
    let content = json!({"role": "model", "parts": [part]});
    stream(&[json!({"candidates": [{"content": content, "finishReason": "STOP"}]})])
}

/// Aider has no tools: it finds whole files in the reply.
fn chat_completions(request: &Value) -> ResponseTemplate {
    let content = Edit::for_request(request).map_or("Done.".into(), |Edit { path, text }| {
        format!("{path}\n```\n{text}```\n")
    });
    let choice = json!({"index": 0, "delta": {"role": "assistant", "content": content}, "finish_reason": "stop"});
    stream(&[json!({"id": "chat_0", "object": "chat.completion.chunk", "choices": [choice]})])
}

/// Points every agent at `url`, and turns off what else they would call.
fn configure(command: &mut Command, home: &Path, url: &str) {
    let codex = format!(
        "model_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\nfeatures.plugins = false\n\
         model_providers.scripted = {{ name = 'scripted', base_url = '{url}/v1', env_key = 'OPENAI_API_KEY' }}\n"
    );
    let gemini = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
    });
    let aider = json!({"openai/scripted": {"max_input_tokens": 100_000, "litellm_provider": "openai", "mode": "chat"}});
    for (path, text) in [
        (".codex/config.toml", codex),
        (".gemini/settings.json", gemini.to_string()),
        (".aider.model.metadata.json", aider.to_string()),
    ] {
        let file = home.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    command.envs([
        ("ANTHROPIC_BASE_URL", url),
        ("ANTHROPIC_API_KEY", KEY),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("OPENAI_API_BASE", &format!("{url}/v1")),
        ("OPENAI_API_KEY", KEY),
        ("AIDER_MODEL", "openai/scripted"),
        ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
        ("GOOGLE_GEMINI_BASE_URL", url),
        ("GEMINI_API_KEY", KEY),
        ("GEMINI_MODEL", "scripted"),
    ]);
}

/// Runs the calling test again, cut off from the network and from the user's environment and home.
fn again_cut_off() {
    // Codex will not keep its state in the temporary folder.
    let home = tempfile::tempdir_in(tool("agents")).unwrap();
    let mut path = OsString::from(tool("agents/bin"));
    path.push(":");
    path.push(std::env::var_os("PATH").unwrap());
    let thread = std::thread::current();
    let output = Command::new("bwrap")
        .args(["--unshare-net", "--dev-bind", "/", "/", "--die-with-parent"])
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", thread.name().unwrap()])
        .env_clear()
        .env("PATH", path)
        .env("HOME", home.path())
        .env("LANG", "C.UTF-8")
        .env("TW_LOOP_TEST_TOOLS", tool(""))
        .env(INSIDE, "1")
        .output();
    Ran::from(output.unwrap()).ok().says(" 1 passed");
}

type Answer = fn(&Value) -> ResponseTemplate;

/// Once cut off, gives `test` a small project and the address of an endpoint.
fn with_endpoint(answer: Answer, test: impl FnOnce(&Repo, &str)) {
    if std::env::var_os(INSIDE).is_none() {
        return again_cut_off();
    }
    let devices = fs::read_to_string("/proc/net/dev").unwrap();
    let devices = devices.lines().filter_map(|line| line.split_once(':'));
    let devices: Vec<_> = devices.map(|(name, _)| name.trim()).collect();
    assert_eq!(devices, ["lo"]);

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let server = runtime.block_on(MockServer::start());
    let respond = move |request: &Request| answer(&request.body_json().unwrap());
    runtime.block_on(server.register(Mock::given(method("POST")).respond_with(respond)));

    let repo = Repo::new(&[
        ("calc.py", BUGGY),
        ("tests/test_calc.py", OLD),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
    ]);
    test(&repo, &server.uri());
}

fn fixes_a_bug_and_adds_a_test(agent: &str, answer: Answer) {
    with_endpoint(answer, |repo, url| {
        let mut command = repo.command(&["--agent", agent, "--max-iterations", "2", "--json"]);
        configure(&mut command, &std::env::home_dir().unwrap(), url);
        command.env("TW_LOOP_AGENT_TIMEOUT", "180");
        let session = Ran::from(command.output().unwrap()).ok().json();

        assert_eq!(outcomes(&session), ["fixed", "kept"], "{session:#}");
        assert_eq!(session["rejected"], json!([]));
        assert!(repo.on_branch(&session, "calc.py").contains("n < 0"));
        let branch = session["branch"].as_str().unwrap();
        assert_eq!(
            repo.git(&["diff", "--name-only", "main", branch]),
            "calc.py\ntests/test_calc.py\ntests/test_twice.py"
        );
        assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
    });
}

/// The model says that it is done with a test that asserts nothing, and mends it only if it is told to.
fn is_sent_back_by_the_stop_hook(line: &[&str], answer: Answer) {
    with_endpoint(answer, |repo, url| {
        repo.run(&["init", "--agent", line[0]]).ok();
        repo.commit("Add the hook", &[]);
        repo.write(
            "tests/test_twice.py",
            GREEN.replace("assert twice(4) == 8", "twice(4)"),
        );
        let mut agent = repo.program(line[0]);
        let home = std::env::home_dir().unwrap();
        configure(&mut agent, &home, url);
        // What Gemini CLI writes when its user trusts a folder.
        let trusted = json!({repo.root.to_str().unwrap(): "TRUST_FOLDER"});
        fs::write(
            home.join(".gemini/trustedFolders.json"),
            trusted.to_string(),
        )
        .unwrap();
        with_tw_loop_on_path(&mut agent).args(&line[1..]);
        let ran = Ran::from(agent.arg("Finish the test.").output().unwrap()).ok();
        assert_eq!(repo.read("tests/test_twice.py"), GREEN, "{ran:?}");
    });
}

#[test]
#[ignore = "slow: needs scripts/install-agents"]
fn stop_hook_of_claude_code() {
    let line = ["claude", "--permission-mode", "acceptEdits", "-p"];
    is_sent_back_by_the_stop_hook(&line, anthropic_messages);
}

#[test]
#[ignore = "slow: needs scripts/install-agents"]
fn stop_hook_of_codex_cli() {
    // Nobody is there to review the hook that this test has just written.
    let line = [
        "codex",
        "exec",
        "--sandbox",
        "workspace-write",
        "--trust",
        "--dangerously-bypass-hook-trust",
    ];
    is_sent_back_by_the_stop_hook(&line, openai_responses);
}

#[test]
#[ignore = "slow: needs scripts/install-agents"]
fn stop_hook_of_gemini_cli() {
    let line = [
        "gemini",
        "--skip-trust",
        "--approval-mode",
        "auto_edit",
        "-p",
    ];
    is_sent_back_by_the_stop_hook(&line, gemini_content);
}

#[test]
#[ignore = "slow: needs scripts/install-agents"]
fn claude_code() {
    fixes_a_bug_and_adds_a_test("claude", anthropic_messages);
}

#[test]
#[ignore = "slow: needs scripts/install-agents"]
fn codex_cli() {
    fixes_a_bug_and_adds_a_test("codex", openai_responses);
}

#[test]
#[ignore = "slow: needs scripts/install-agents"]
fn gemini_cli() {
    fixes_a_bug_and_adds_a_test("gemini", gemini_content);
}

#[test]
#[ignore = "slow: needs scripts/install-agents"]
fn aider() {
    fixes_a_bug_and_adds_a_test("aider", chat_completions);
}
