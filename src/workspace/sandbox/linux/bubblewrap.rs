//! bubblewrap's command line: the machine read-only, with its own /tmp, /run and processes.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};

use crate::workspace::sandbox::view::{Sight, View, named_by};
use crate::workspace::sandbox::{OTHER_HOST_NAME, Policy, Service, Shield};

const BASE: &str = "--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc \
    --unshare-uts --die-with-parent --cap-drop ALL";

/// Replaced because the sockets of agents, databases and Docker lie there.
const REPLACED: [&str; 2] = ["/tmp", "/run"];
const KEPT_IN_RUN: [&str; 2] = ["/run/current-system", "/run/opengl-driver"];

pub fn probe() -> Command {
    let mut probe = Command::new("bwrap");
    probe
        .args(BASE.split(' '))
        .args(["--unshare-net", "--", "true"]);
    probe
}

pub fn wrap(policy: &Policy, view: &View, inner: &Command, own_network: bool) -> Command {
    // Found by our own PATH: the project's settings may change the command's.
    let mut bwrap = Command::new(which::which("bwrap").unwrap_or_else(|_| "bwrap".into()));
    bwrap
        .args(BASE.split(' '))
        .args(own_network.then_some("--unshare-net"));
    if policy.variation > 0 {
        bwrap.args(["--hostname", OTHER_HOST_NAME]);
    }
    // One /tmp for all runs, so that a test that depends on what it left there shows as flaky.
    bwrap.args([
        "--bind",
        policy.temporary.as_str(),
        "/tmp",
        "--tmpfs",
        "/run",
    ]);
    let visible = visible_places(policy, view, inner);
    for place in &visible {
        bwrap.args(["--ro-bind-try", place.as_str(), place.as_str()]);
    }
    for (path, sight) in view.changes() {
        match (sight, path.read_link_utf8()) {
            (Sight::Shown, Ok(target)) => bwrap.args(["--symlink", target.as_str(), path.as_str()]),
            (Sight::Shown, _) => bwrap.args(["--ro-bind-try", path.as_str(), path.as_str()]),
            (Sight::Hidden, _) => cover(&mut bwrap, path, &policy.empty_file),
        };
    }
    for folder in &policy.writable {
        let folder = real(folder);
        bwrap.args(["--bind-try", folder.as_str(), folder.as_str()]);
    }
    for secret in policy.hidden() {
        let path = &secret.path;
        let replaced = REPLACED.iter().any(|dir| path.starts_with(dir));
        if view.shows(path) && (!replaced || visible.iter().any(|place| path.starts_with(place))) {
            cover(&mut bwrap, path, &secret.stand_in);
        }
    }
    if let Some(dir) = inner.get_current_dir() {
        bwrap.arg("--chdir").arg(dir);
    }
    bwrap
        .arg("--")
        .arg(inner.get_program())
        .args(inner.get_args());
    bwrap.env_clear();
    for (name, value) in inner.get_envs() {
        // The same folder by a name short enough for the path of a socket.
        let ours = name == "TMPDIR" && value == Some(policy.temporary.as_ref());
        bwrap.env(
            name,
            if ours {
                "/tmp".as_ref()
            } else {
                value.unwrap_or_default()
            },
        );
    }
    bwrap
}

fn cover<'a>(bwrap: &'a mut Command, path: &Utf8Path, stand_in: &Utf8Path) -> &'a mut Command {
    match path.metadata() {
        Ok(it) if it.is_dir() => bwrap.args(["--tmpfs", path.as_str()]),
        Ok(_) => bwrap.args(["--ro-bind", stand_in.as_str(), path.as_str()]),
        Err(_) => bwrap,
    }
}

/// The machine as it is, but with the shield's folders read-only.
pub fn shielded(shield: &Shield, program: &Path) -> Command {
    let mut bwrap = Command::new(which::which("bwrap").unwrap_or_else(|_| "bwrap".into()));
    bwrap.args(["--dev-bind", "/", "/", "--die-with-parent"]);
    let read_only = shield
        .read_only
        .iter()
        .map(|folder| ("--ro-bind-try", folder));
    for (option, folder) in read_only.chain([("--bind-try", &shield.except)]) {
        let folder = real(folder);
        bwrap.args([option, folder.as_str(), folder.as_str()]);
    }
    bwrap.arg("--").arg(program);
    bwrap
}

/// What the command needs from the replaced folders: whatever it names, and the services.
fn visible_places(policy: &Policy, view: &View, inner: &Command) -> BTreeSet<Utf8PathBuf> {
    let shown = view.changes().filter(|(_, sight)| *sight == Sight::Shown);
    let program = Utf8Path::from_path(inner.get_program().as_ref()).map(real);
    let paths = named_by(inner).chain(shown.map(|(path, _)| path)).chain(
        policy
            .visible
            .iter()
            .chain(&program)
            .map(Utf8PathBuf::as_path),
    );
    let mut places: BTreeSet<_> = paths.filter_map(top_of_temporary).collect();
    // A file that only a test's code names is its own to make.
    places.retain(|place| place.is_dir() || place.is_file());
    places.extend(
        policy
            .visible
            .iter()
            .filter(|path| path.starts_with("/run"))
            .cloned(),
    );
    places.extend(KEPT_IN_RUN.map(Utf8PathBuf::from));
    let sockets = policy.services.iter().filter_map(Service::socket);
    places.extend(sockets.map(|path| real(path)));
    places.extend(Some(real("/etc/resolv.conf".as_ref())).filter(|file| file.starts_with("/run")));
    places
}

fn top_of_temporary(path: &Utf8Path) -> Option<Utf8PathBuf> {
    let top = path.strip_prefix("/tmp").ok()?.iter().next()?;
    (top != "..").then(|| Utf8Path::new("/tmp").join(top))
}

fn real(path: &Utf8Path) -> Utf8PathBuf {
    path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned())
}
