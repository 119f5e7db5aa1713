//! Makes sure that nothing a command starts outlives it, or outlives tw-loop, even after SIGKILL.
//!
//! The forked child forks again and stays behind as a supervisor. Orphans become its children,
//! whatever session they moved to, and it kills them all when the command ends, when it is sent
//! SIGTERM, or when tw-loop dies. It never execs, so it must not allocate or take a lock.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{io, mem, ptr};

use rustix::fs::{Mode, OFlags};
use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, getpid, getppid, kill_process, kill_process_group,
    set_child_subreaper, set_parent_process_death_signal, setsid, wait,
};

/// How long the command has between SIGTERM and SIGKILL.
const GRACE: libc::timespec = libc::timespec {
    tv_sec: 0,
    tv_nsec: 250_000_000,
};

/// The process gets SIGTERM when the thread that starts it ends. With `supervised`, all that it
/// started ends too; without, a daemon such as a signing agent may stay.
pub fn tie_to_parent(process: &mut Command, supervised: bool) {
    let parent = getpid();
    let tie = move || {
        set_parent_process_death_signal(Some(Signal::TERM))?;
        if getppid() != Some(parent) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if supervised {
            fork_under_supervisor()
        } else {
            Ok(())
        }
    };
    // SAFETY: the closure makes system calls only.
    unsafe { process.pre_exec(tie) };
}

/// Returns only in the process that goes on to become the command.
fn fork_under_supervisor() -> io::Result<()> {
    set_child_subreaper(Some(getpid()))?;
    // SAFETY: the sets are initialised before use, and this process has one thread.
    unsafe {
        let (mut awaited, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigemptyset(&mut awaited);
        libc::sigaddset(&mut awaited, libc::SIGCHLD);
        libc::sigaddset(&mut awaited, libc::SIGTERM);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut before);
        match libc::fork() {
            ..0 => return Err(io::Error::last_os_error()),
            forked => {
                if let Some(command) = Pid::from_raw(forked) {
                    supervise(command, &awaited);
                }
            }
        }
        libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
    }
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // With no terminal, it cannot type into the user's shell.
    setsid()?;
    Ok(())
}

fn supervise(command: Pid, awaited: &libc::sigset_t) -> ! {
    let _ = rustix::thread::set_name(c"tw-supervisor");
    close_all_files();
    let mut status = None;
    while status.is_none() {
        // SAFETY: `awaited` is a valid set, and the other pointers may be null.
        if unsafe { libc::sigwaitinfo(awaited, ptr::null_mut()) } == libc::SIGTERM {
            let _ = kill_process_group(command, Signal::TERM);
            // SAFETY: as above.
            unsafe { libc::sigtimedwait(awaited, ptr::null_mut(), &GRACE) };
            break;
        }
        while let Ok(Some((ended, how))) = wait(WaitOptions::NOHANG) {
            status = status.or((ended == command).then_some(how));
        }
    }
    let _ = kill_process_group(command, Signal::KILL);
    while kill_children() {
        let _ = wait(WaitOptions::empty());
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    }
    exit_as(status)
}

/// They include the pipes whose closing tells tw-loop that the command has started and ended.
fn close_all_files() {
    // SAFETY: nothing in this process uses a descriptor that was open before.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 0, libc::c_uint::MAX, 0) != 0 {
            for descriptor in 0..libc::c_int::from(u16::MAX) {
                libc::close(descriptor);
            }
        }
    }
}

/// Whether there were any to kill.
fn kill_children() -> bool {
    let mut list = [0; 4096];
    let length = rustix::fs::open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty())
        .and_then(|file| rustix::io::read(file, &mut list))
        .unwrap_or(0);
    // Each number ends in a space, so one that the buffer cut short is left for the next round.
    let numbers = str::from_utf8(&list[..length])
        .unwrap_or_default()
        .split_inclusive(' ');
    let children =
        numbers.filter_map(|number| Pid::from_raw(number.strip_suffix(' ')?.parse().ok()?));
    children
        .filter(|child| kill_process(*child, Signal::KILL).is_ok())
        .count()
        > 0
}

fn exit_as(status: Option<WaitStatus>) -> ! {
    let signal = status
        .and_then(WaitStatus::terminating_signal)
        .unwrap_or(libc::SIGKILL);
    // SAFETY: these calls end the process without running anything of tw-loop's.
    unsafe {
        if let Some(code) = status.and_then(WaitStatus::exit_status) {
            libc::_exit(code);
        }
        // A core dump would hold tw-loop's memory, keys included.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::kill(libc::getpid(), signal);
        libc::_exit(128 + signal)
    }
}
