//! Fuzzes the files of the checkpoint store, whose parsers are private, through the code that reads them.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use gatepost_checkpoints::recorder::{CallStart, Recorder};
use gatepost_checkpoints::retention::collect_garbage;
use gatepost_checkpoints::store::Store;
use gatepost_checkpoints::summary::CheckpointSummary;
use gatepost_fixtures::{Checkout, TestEnvironment};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;

const DIRECTORY: &str = ".git/gatepost/checkpoints";

/// A clone with two open calls, whose checkpoint has an appended frame.
static CLONE: LazyLock<Checkout> = LazyLock::new(|| {
    let clone = TestEnvironment::new("unused").create_clone("repo", "");
    for name in ["first", "second"] {
        clone.write(format!("{name}/file"), name).sh("git add first").assert_success();
        let repo = open_repo(&clone);
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut recorder = Recorder::open(&repo, repo.find_primary().unwrap(), deadline).unwrap();
        recorder.start_call(CallStart { call_id: name.to_owned(), ..CallStart::default() }).unwrap();
        recorder.commit().unwrap();
    }
    clone
});

thread_local! {
    static REPO: Repo = open_repo(&CLONE);
}

fn open_repo(clone: &Checkout) -> Repo {
    Repo::open(Location::discover_or_fail(Some(&clone.root)).unwrap()).unwrap()
}

/// Applies `edits` to the valid file `name`, so that no seed depends on its format. An edit is a two-byte offset and
/// the new byte. Two bytes that remain are the file's new length.
pub fn fuzz_checkpoint(name: &str, edits: &[u8]) -> bool {
    let directory = CLONE.path(DIRECTORY).join("worktrees").read_dir().unwrap().next().unwrap().unwrap();
    let path = directory.path().join(name);
    let original = std::fs::read(&path).unwrap();
    let to_offset = |low, high| usize::from(u16::from_le_bytes([low, high])) % original.len();
    let (mut content, (edits, remainder)) = (original.clone(), edits.as_chunks());
    edits.iter().for_each(|&[low, high, byte]| content[to_offset(low, high)] = byte);
    if let &[low, high] = remainder {
        content.truncate(to_offset(low, high));
    }
    CLONE.write(&path, content);
    let was_read = REPO.with(|repo| {
        CheckpointSummary::collect(repo).is_ok() && collect_garbage(repo, &Default::default(), Duration::ZERO).is_ok()
    });
    CLONE.write(&path, original);
    was_read
}

/// Returns whether `bytes` are a valid object for the content `content\n`.
pub fn fuzz_object(bytes: &[u8]) -> bool {
    REPO.with(|repo| {
        let store = Store::new(repo);
        let id = store.compute_id(b"content\n").unwrap();
        CLONE.write(format!("{DIRECTORY}/objects/{id}"), bytes);
        store.read_object(repo, id).is_ok()
    })
}
