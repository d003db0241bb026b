//! Checkpoints of a worktree that has an fsmonitor daemon.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Instant;

use gatepost_checkpoints::recorder::Recorder;

use crate::test_repo::{TestRepo, with_repo};

/// Reads pkt-lines up to a flush packet.
fn read_request(stream: &mut UnixStream) -> Vec<u8> {
    let (mut request, mut header) = (Vec::new(), [0; 4]);
    loop {
        stream.read_exact(&mut header).unwrap();
        let length = u64::from_str_radix(str::from_utf8(&header).unwrap(), 16).unwrap();
        let Some(payload_length) = length.checked_sub(4) else { return request };
        stream.take(payload_length).read_to_end(&mut request).unwrap();
    }
}

/// Starts a mock daemon. For its own token it reports `changed_paths`, each terminated by NUL.
fn start_daemon(repo: &TestRepo, changed_paths: &'static str) {
    let listener = UnixListener::bind(repo.0.path(".git/fsmonitor--daemon.ipc")).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let paths = if read_request(&mut stream) == b"builtin:mock" { changed_paths } else { "/\0" };
            let response = format!("builtin:mock\0{paths}");
            write!(stream, "{:04x}{response}0000", response.len() + 4).unwrap();
        }
    });
}

#[test]
fn only_the_paths_that_the_daemon_reports_are_examined() {
    with_repo("mkdir directory; echo work | tee directory/inner new; sleep 0.03", |repo| {
        start_daemon(repo, "a\0directory/\0");
        let record = repo.record("echo call | tee a b directory/inner");
        let paths = record.changes.files.iter().map(|change| change.key.to_string());
        assert_eq!(Vec::from_iter(paths), ["a", "directory/inner"]);
    });
}

#[test]
fn pending_file_is_copied_although_the_daemon_reports_no_change() {
    with_repo("echo work > new; sleep 0.03", |repo| {
        start_daemon(repo, "");
        let opened = repo.open();
        let mut recorder = Recorder::open(&opened, opened.location().worktree().unwrap(), Instant::now()).unwrap();
        recorder.flush_calls().unwrap();
        recorder.commit().unwrap();
        repo.use_recorder(|recorder| recorder.flush_calls());
        repo.run("test -f .git/gatepost/checkpoints/objects/$(git hash-object new)");
    });
}
