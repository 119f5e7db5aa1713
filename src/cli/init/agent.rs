//! The skill and the stop hook that send a coding agent's own tests through `verify`.

use camino::Utf8Path;
use serde_json::{Value, json};

use super::files::File;
use crate::error::{Error, Result};
use crate::workspace::text;

const VERIFY: &str = "tw-loop verify --stop-hook";
const SECONDS: u32 = 600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

impl Agent {
    pub fn skill(self) -> File {
        let path = match self {
            Self::Claude => ".claude/skills/tw-loop/SKILL.md",
            Self::Codex => ".agents/skills/tw-loop/SKILL.md",
            Self::Gemini => ".gemini/skills/tw-loop/SKILL.md",
        };
        File {
            path,
            text: include_str!("skill.md").into(),
        }
    }

    /// The agent's settings in the project at `root`, with the hook; `None` if they have it.
    pub fn settings_with_hook(self, root: &Utf8Path) -> Result<Option<File>> {
        let (path, event, timeout) = match self {
            Self::Claude => (".claude/settings.json", "Stop", SECONDS),
            Self::Codex => (".codex/hooks.json", "Stop", SECONDS),
            Self::Gemini => (".gemini/settings.json", "AfterAgent", SECONDS * 1000),
        };
        // Exit code 2 would block the agent, and is also that of a tw-loop too old for this flag.
        let command = format!("{VERIFY} --quiet || exit 1");
        let hook = json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
        let by_hand = |why: &str| {
            Error::usage(format!("{path} {why}, so nothing was written")).hint(format!(
                "add this to the list `hooks.{event}` yourself, and run this again: {hook}"
            ))
        };
        let file = root.join(path);
        let old = if file.exists() {
            text::read(&file)?
        } else {
            String::new()
        };
        if old.contains(VERIFY) {
            return Ok(None);
        }
        if file.is_symlink() {
            return Err(by_hand("is a link"));
        }
        let mut settings = match old.trim() {
            "" => json!({}),
            old => serde_json::from_str(old)
                .map_err(|it| by_hand(&format!("is not plain JSON ({it})")))?,
        };
        let hooks = hooks_of(&mut settings, event)
            .ok_or_else(|| by_hand("has hooks of an unknown form"))?;
        hooks.push(hook.clone());
        Ok(Some(File {
            path,
            text: format!("{settings:#}\n"),
        }))
    }

    pub fn next_step(self) -> &'static str {
        match self {
            Self::Claude => "start Claude Code again, with tw-loop on the PATH",
            Self::Codex => {
                "start Codex again, with tw-loop on the PATH, trust the project, and trust the hook under /hooks"
            }
            Self::Gemini => {
                "start Gemini CLI again, with tw-loop on the PATH, and trust the folder"
            }
        }
    }
}

fn hooks_of<'a>(settings: &'a mut Value, event: &str) -> Option<&'a mut Vec<Value>> {
    let hooks = settings
        .as_object_mut()?
        .entry("hooks")
        .or_insert(json!({}));
    hooks
        .as_object_mut()?
        .entry(event)
        .or_insert(json!([]))
        .as_array_mut()
}
