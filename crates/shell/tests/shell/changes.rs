//! Compares the changes that a real shell made in a scratch directory with the reported effects.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gatepost_shell::{Content, Effect, Effects, WriteMode};

use crate::context::TestContext;

pub type DirectorySnapshot = BTreeMap<PathBuf, FileState>;

#[derive(PartialEq)]
pub struct FileState {
    content: Vec<u8>,
    mode: u32,
    /// Zero for a directory, whose mtime changes with its entries.
    modified: i64,
}

/// With `reset_mtimes`, first sets each file's mtime to the epoch, so that `touch` is detected.
pub fn snapshot_directory(directory: &Path, reset_mtimes: bool) -> DirectorySnapshot {
    let mut snapshot = DirectorySnapshot::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if reset_mtimes && path.symlink_metadata().unwrap().is_file() {
            fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        let metadata = path.symlink_metadata().unwrap();
        let (content, modified) = match path.read_link() {
            Ok(target) => (target.into_os_string().into_encoded_bytes(), 0),
            Err(_) if metadata.is_file() => (fs::read(&path).unwrap(), metadata.mtime()),
            Err(_) => {
                snapshot.extend(snapshot_directory(&path, reset_mtimes));
                (Vec::new(), 0)
            }
        };
        snapshot.insert(path, FileState { content, mode: metadata.mode(), modified });
    }
    snapshot
}

/// How the effects differ from what has changed since `before`.
pub fn find_mismatch(context: &TestContext, before: &DirectorySnapshot, analysis: &Effects) -> Option<String> {
    let after = snapshot_directory(&context.root, false);
    let changed: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    let covers = |effect: &Effect, changed: &Path| match effect {
        Effect::Write { path, .. } => changed == path || changed.starts_with(path) && !before.contains_key(path),
        Effect::Remove { path, recursive, .. } => changed == path || *recursive && changed.starts_with(path),
        _ => false,
    };
    // Creating a directory is not an effect, but creating files in it is.
    let mut notable = changed.iter().filter(|path| before.contains_key(**path) || path.is_symlink() || !path.is_dir());
    if let Some(path) = notable.find(|path| !analysis.effects.iter().any(|effect| covers(effect, path))) {
        return Some(format!("missed {}", context.shorten_path(path)));
    }
    for effect in &analysis.effects {
        let (Effect::Write { path, .. } | Effect::Remove { path, .. }) = effect else { continue };
        // An unknown program may create a missing file, and a directory's mtime is not compared.
        let is_exempt = !before.contains_key(path)
            || path.is_dir() && matches!(effect, Effect::Write { mode: WriteMode::Touch, .. });
        if !is_exempt && !changed.iter().any(|changed| covers(effect, changed)) {
            return Some(format!("no file changed for {effect:?}"));
        }
        if let Effect::Write { mode: WriteMode::Replace(Content::Literal(text)), .. } = effect
            && after.get(path).is_some_and(|state| state.content != *text)
        {
            return Some(format!("other content than {effect:?}"));
        }
    }
    analysis.unchecked.first().cloned()
}
