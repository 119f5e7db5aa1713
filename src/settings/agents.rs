//! The coding agents that are known by name. `tests/cli/real_agents.rs` runs each line.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum KnownAgent {
    Claude,
    Codex,
    Gemini,
    Aider,
}

impl KnownAgent {
    /// The shell command under which it edits files, asks nothing, and ends.
    pub fn command(self) -> &'static str {
        match self {
            // A repository's own settings could hold hooks, which would run outside the sandbox.
            Self::Claude => {
                "claude -p --permission-mode acceptEdits --setting-sources user --no-session-persistence"
            }
            Self::Codex => "codex exec --sandbox workspace-write --ephemeral -",
            // It will not work unattended in a folder that it does not trust, and ours are new.
            Self::Gemini => "gemini --skip-trust --approval-mode auto_edit",
            // `--yes-always` would also agree to fetch addresses, upgrade, report usage and open a browser.
            Self::Aider => {
                "aider --yes-always --no-detect-urls --no-check-update --no-analytics \
                 --no-show-model-warnings --no-show-release-notes --no-auto-commits --no-gitignore \
                 --no-auto-lint --no-pretty --message-file /dev/stdin \
                 -- \"$TW_LOOP_TARGET\" \"$TW_LOOP_TEST_FILE\""
            }
        }
    }

    /// The name of its program, which is also what `--agent` takes.
    pub fn name(self) -> &'static str {
        self.command().split(' ').next().unwrap_or_default()
    }

    pub fn is_on_path(self) -> bool {
        which::which(self.name()).is_ok()
    }

    pub fn on_path() -> impl Iterator<Item = Self> {
        let all = Self::value_variants().iter().copied();
        all.filter(|agent| agent.is_on_path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agent_is_named_for_its_program_and_the_manual_has_its_line() {
        for agent in KnownAgent::value_variants() {
            assert_eq!(KnownAgent::from_str(agent.name(), false), Ok(*agent));
            let line = format!("`{}`", agent.command());
            assert!(
                include_str!("../../docs/agents.md").contains(&line),
                "{line}"
            );
        }
    }
}
