//! Landlock rules, built before the fork so that the child has only to adopt them.

use std::ops::RangeInclusive;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use crate::error::{Context, Error, Result};
use crate::workspace::sandbox::view::{Sight, View};
use crate::workspace::sandbox::{Policy, Service};

/// The newest rights that are asked for. An older kernel enforces those that it knows.
const NEWEST: ABI = ABI::V9;
const DEVICES: [&str; 9] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

fn strictly() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// The first version forbids every rename between folders, which build tools cannot do without.
pub fn confines_files() -> bool {
    strictly()
        .handle_access(AccessFs::from_all(ABI::V2))
        .is_ok()
}

pub fn confines_ports() -> bool {
    strictly().handle_access(AccessNet::ConnectTcp).is_ok()
}

pub fn files(policy: &Policy, view: &View) -> Result<OwnedFd> {
    let with = |wanted| {
        let paths = view.changes().filter(move |(_, sight)| *sight == wanted);
        paths.map(|(path, _)| path.as_std_path())
    };
    let secrets: Vec<&Path> = policy.hidden().map(|secret| secret.path.as_ref()).collect();
    let is_secret = |path: &Path| secrets.iter().any(|secret| path.starts_with(secret));
    let tops = with(Sight::Shown).filter(|top| !top.is_symlink() && !is_secret(top));
    let hidden: Vec<&Path> = with(Sight::Hidden).chain(secrets.iter().copied()).collect();
    let readable = (tops.chain([Path::new("/")])).flat_map(|top| all_but(top, &hidden));
    let sockets = policy.services.iter().filter_map(Service::socket);
    let everything = AccessFs::from_all(NEWEST);
    let read = AccessFs::ReadFile | AccessFs::Execute;
    let build = || {
        (Ruleset::default()
            .handle_access(everything)?
            .scope(Scope::from_all(NEWEST))?
            .create()?)
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules(&policy.writable, everything))?
        .add_rules(path_beneath_rules(DEVICES, everything))?
        .add_rules(path_beneath_rules(sockets, AccessFs::ResolveUnix))
    };
    descriptor(build())
}

/// Landlock can only allow, so a path is hidden by allowing everything around it.
fn all_but(top: &Path, hidden: &[&Path]) -> Vec<PathBuf> {
    let (mut allowed, mut pending) = (vec![], vec![top.to_owned()]);
    while let Some(path) = pending.pop() {
        if !hidden.iter().any(|secret| secret.starts_with(&path)) {
            allowed.push(path);
        } else if !hidden.contains(&path.as_path()) {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            // A rule for a link would apply to its target.
            let real =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            pending.extend(real.map(|entry| entry.path()));
            // A folder that cannot be listed may still be passed through.
            let towards = hidden.iter().filter_map(|secret| {
                Some(path.join(secret.strip_prefix(&path).ok()?.iter().next()?))
            });
            let unlisted: Vec<_> = towards.filter(|next| !pending.contains(next)).collect();
            pending.extend(unlisted);
        }
    }
    allowed
}

/// Without a namespace, the servers that tests start can be told from others only by their ports.
pub fn ports(policy: &Policy) -> Result<OwnedFd> {
    let allowed = ephemeral_ports().chain(policy.services.iter().filter_map(Service::port));
    let rules =
        allowed.map(|port| Ok::<_, RulesetError>(NetPort::new(port, AccessNet::ConnectTcp)));
    let build = || {
        Ruleset::default()
            .handle_access(AccessNet::ConnectTcp)?
            .create()?
            .add_rules(rules)
    };
    descriptor(build())
}

fn ephemeral_ports() -> RangeInclusive<u16> {
    let range = fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
    let mut ends = range
        .split_whitespace()
        .filter_map(|port| port.parse().ok());
    ends.next().unwrap_or(32768)..=ends.next().unwrap_or(60999)
}

fn descriptor(ruleset: Result<RulesetCreated, RulesetError>) -> Result<OwnedFd> {
    Option::from(ruleset.cannot("build the Landlock rules")?).ok_or_else(|| {
        Error::unmeasurable("the kernel refused Landlock").hint("install bubblewrap")
    })
}

pub fn enter(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call takes a descriptor and flags, and no pointers.
    match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
