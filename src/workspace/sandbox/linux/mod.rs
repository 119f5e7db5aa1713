//! The sandbox on Linux: bubblewrap where it works, or else Landlock and a network namespace.

mod bubblewrap;
mod landlock;
mod network;
mod supervisor;

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use itertools::Itertools;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

use self::network::Loopback;
pub use self::network::Started;
pub use self::supervisor::tie_to_parent;
use super::{MAX_PROCESSES, OTHER_HOST_NAME, Policy, Service, Shield, View};
use crate::error::{Context, Error, Result};
use crate::settings::SandboxKind;

const MAX_FILE_BYTES: u64 = 4 << 30;
/// Tasks that a run may add to those on the machine. It stops a fork bomb between two counts.
const MAX_NEW_TASKS: u64 = 8192;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Means {
    Bubblewrap,
    /// With or without the right to make a network namespace.
    Landlock {
        namespaces: bool,
    },
    Nothing,
}

/// How a command is kept from the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Cut {
    ByBubblewrap,
    /// A namespace of our making, into which services are relayed.
    ByNamespace,
    ByPort,
    Open,
}

static BUBBLEWRAP_WORKS: LazyLock<bool> = LazyLock::new(|| succeeds(bubblewrap::probe()));
static NAMESPACES_WORK: LazyLock<bool> = LazyLock::new(|| {
    let mut probe = Command::new("true");
    Loopback::new(&[]).is_ok_and(|(loopback, _started)| {
        // SAFETY: `enter` makes system calls only.
        unsafe { probe.pre_exec(move || loopback.enter()) };
        succeeds(probe)
    })
});

fn succeeds(mut probe: Command) -> bool {
    let probe = probe
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    probe.status().is_ok_and(|status| status.success())
}

impl Means {
    pub fn confines(self) -> bool {
        self != Self::Nothing
    }

    pub fn choose(wanted: SandboxKind) -> Result<Self> {
        let unavailable = |name, remedy| {
            Err(Error::usage(format!(
                "`sandbox` is {name}, which does not work on this machine"
            ))
            .hint(format!("{remedy}, or set `sandbox: auto`")))
        };
        match wanted {
            SandboxKind::Auto | SandboxKind::Bubblewrap if *BUBBLEWRAP_WORKS => {
                Ok(Self::Bubblewrap)
            }
            SandboxKind::Auto | SandboxKind::Landlock if landlock::confines_files() => {
                Ok(Self::Landlock {
                    namespaces: *NAMESPACES_WORK,
                })
            }
            SandboxKind::Auto | SandboxKind::None => Ok(Self::Nothing),
            SandboxKind::Bubblewrap => {
                unavailable("bubblewrap", "install bubblewrap and allow user namespaces")
            }
            SandboxKind::Landlock => {
                unavailable("landlock", "use Linux 5.19 or later with Landlock on")
            }
        }
    }
}

impl Cut {
    fn of(policy: &Policy) -> Self {
        let relayable = !policy.services.iter().any(Service::is_remote);
        let needs_relay = policy
            .services
            .iter()
            .any(|service| service.port().is_some());
        match policy.means {
            _ if policy.network => Self::Open,
            Means::Nothing => Self::Open,
            Means::Bubblewrap if !needs_relay => Self::ByBubblewrap,
            Means::Bubblewrap if relayable && *NAMESPACES_WORK => Self::ByNamespace,
            Means::Landlock { namespaces: true } if relayable => Self::ByNamespace,
            _ if landlock::confines_ports() => Self::ByPort,
            _ => Self::Open,
        }
    }
}

/// The command that starts `program` behind the shield. Landlock can only allow, so it has none.
pub fn shielded(shield: &Shield, program: &Path) -> Command {
    match shield.means {
        Means::Bubblewrap => bubblewrap::shielded(shield, program),
        Means::Landlock { .. } | Means::Nothing => Command::new(program),
    }
}

/// Puts `process`, which has its program, arguments, folder and variables, under the policy.
pub fn confine(policy: &Policy, process: &mut Command) -> Result<Started> {
    let cut = Cut::of(policy);
    let view = View::of_command(policy, process);
    let mut rulesets = vec![];
    match policy.means {
        Means::Bubblewrap => {
            *process = bubblewrap::wrap(policy, &view, process, cut == Cut::ByBubblewrap)
        }
        Means::Landlock { .. } => rulesets.push(landlock::files(policy, &view)?),
        Means::Nothing => {}
    }
    if cut == Cut::ByPort {
        rulesets.push(landlock::ports(policy)?);
    }
    let (loopback, started) =
        Loopback::new(&policy.services).cannot("prepare the sandbox's network")?;
    let loopback = (cut == Cut::ByNamespace).then_some(loopback);
    let drops_privileges = matches!(policy.means, Means::Landlock { .. });
    // Whoever may make the one namespace may make the other.
    let renames_host = drops_privileges && loopback.is_some() && policy.variation > 0;
    let limits = limits();
    tie_to_parent(process, true);
    let enter = move || -> io::Result<()> {
        limits
            .iter()
            .try_for_each(|(resource, limit)| setrlimit(*resource, *limit))?;
        loopback.as_ref().map_or(Ok(()), Loopback::enter)?;
        if renames_host {
            rename_host()?;
        }
        if drops_privileges {
            let none = CapabilitySet::empty();
            set_capabilities(
                None,
                CapabilitySets {
                    effective: none,
                    permitted: none,
                    inheritable: none,
                },
            )?;
        }
        for ruleset in &rulesets {
            set_no_new_privs(true)?;
            landlock::enter(ruleset)?;
        }
        Ok(())
    };
    // SAFETY: the closure makes system calls only, and allocates nothing.
    unsafe { process.pre_exec(enter) };
    Ok(started)
}

fn rename_host() -> io::Result<()> {
    network::unshare(libc::CLONE_NEWUTS)?;
    // SAFETY: the pointer and the length are those of one string.
    match unsafe { libc::sethostname(OTHER_HOST_NAME.as_ptr().cast(), OTHER_HOST_NAME.len()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Memory is not among these: JVMs, Node and Go reserve far more of it than they use.
fn limits() -> Vec<(Resource, Rlimit)> {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let tasks = load
        .split(['/', ' '])
        .nth(4)
        .and_then(|tasks| tasks.parse::<u64>().ok());
    let wanted = [
        Some((Resource::Core, 0)),
        Some((Resource::Fsize, MAX_FILE_BYTES)),
        tasks.map(|tasks| (Resource::Nproc, tasks + MAX_NEW_TASKS)),
    ];
    let lowered = |(resource, limit): (Resource, u64)| {
        let limit = Some(limit.min(getrlimit(resource).current.unwrap_or(limit)));
        (
            resource,
            Rlimit {
                current: limit,
                maximum: limit,
            },
        )
    };
    wanted.into_iter().flatten().map(lowered).collect()
}

pub fn has_own_network(policy: &Policy) -> bool {
    matches!(Cut::of(policy), Cut::ByBubblewrap | Cut::ByNamespace)
}

pub fn protections(policy: &Policy) -> Vec<String> {
    let confined = |by| {
        vec![
            format!("{by}: writes only to the worktree and a scratch folder"),
            "credential files hidden".into(),
        ]
    };
    let mut protections = match policy.means {
        Means::Bubblewrap => confined("bubblewrap"),
        Means::Landlock { .. } => confined("Landlock"),
        Means::Nothing => vec!["no sandbox: tests can read and write your files".into()],
    };
    let services = match policy.services.iter().join(", ") {
        none if none.is_empty() => none,
        services => format!(" but {services}"),
    };
    protections.push(match Cut::of(policy) {
        Cut::ByBubblewrap | Cut::ByNamespace => {
            format!("a loopback of its own, and no other network{services}")
        }
        Cut::ByPort => {
            format!("network limited by port only: no TCP below the ephemeral ports{services}")
        }
        Cut::Open => "network not limited".into(),
    });
    protections.push(format!(
        "limits on time, output, memory ({} MB) and processes ({MAX_PROCESSES})",
        policy.memory_megabytes
    ));
    protections
}
