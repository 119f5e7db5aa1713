//! Systems other than Linux, where tw-loop has no sandbox.

use super::{Policy, Shield};
use crate::error::{Error, Result};
use crate::settings::SandboxKind;

#[derive(Debug, Clone, Copy)]
pub struct Means;

impl Means {
    pub fn confines(self) -> bool {
        false
    }

    pub fn choose(wanted: SandboxKind) -> Result<Self> {
        match wanted {
            SandboxKind::Auto | SandboxKind::None => Ok(Self),
            _ => Err(Error::usage("that sandbox needs Linux").hint("set `sandbox: auto`")),
        }
    }
}

pub struct Started;

impl Started {
    pub fn serve(&mut self) {}
}

pub fn confine(_: &Policy, _: &mut std::process::Command) -> Result<Started> {
    Ok(Started)
}

pub fn shielded(_: &Shield, program: &std::path::Path) -> std::process::Command {
    std::process::Command::new(program)
}

pub fn tie_to_parent(_: &mut std::process::Command, _supervised: bool) {}

pub fn has_own_network(_: &Policy) -> bool {
    false
}

pub fn protections(_: &Policy) -> Vec<String> {
    vec![
        "no sandbox: tests can read and write your files, and reach the network".into(),
        "limits on time and output".into(),
    ]
}
