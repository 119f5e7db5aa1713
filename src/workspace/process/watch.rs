//! Counts a run's processes and the memory that they really use, where /proc tells.

use std::fs;

use rustix::process::Pid;

use crate::workspace::sandbox::MAX_PROCESSES;

/// The limit that the processes below `supervisor` have passed, if any, in words.
pub fn excess(supervisor: Pid, memory_megabytes: u64) -> Option<String> {
    let mut processes = vec![];
    let mut pending = children(&supervisor.to_string());
    while let Some(process) = pending.pop() {
        pending.extend(children(&process));
        processes.push(process);
        if processes.len() + pending.len() > MAX_PROCESSES {
            return Some(format!("it started over {MAX_PROCESSES} processes"));
        }
    }
    let megabytes = |file, fields: [&str; 2]| {
        let sizes = processes
            .iter()
            .filter_map(|process| kilobytes(process, file, fields));
        sizes.sum::<u64>() / 1024
    };
    // The first count is cheap, but counts a page once for each fork that shares it.
    let over = memory_megabytes > 0
        && megabytes("status", ["RssAnon:", "RssShmem:"]) > memory_megabytes
        && megabytes("smaps_rollup", ["Pss_Anon:", "Pss_Shmem:"]) > memory_megabytes;
    over.then(|| format!("it used over {memory_megabytes} MB of memory (the memory_limit setting)"))
}

fn children(process: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists
        .collect::<String>()
        .split_whitespace()
        .map(String::from)
        .collect()
}

fn kilobytes(process: &str, file: &str, fields: [&str; 2]) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/{process}/{file}")).ok()?;
    let size = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().filter(|name| fields.contains(name))?;
        words.next()?.parse::<u64>().ok()
    };
    Some(text.lines().filter_map(size).sum())
}
