//! `rsync` with a local destination.

use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::paths::{self, RepoPath};

use super::copy::CopyOptions;
use crate::file_system::SymlinkMode;
use crate::options::Options;
use crate::run::{Interpreter, ShellState};
use crate::text::{self, Text};
use crate::{Content, Effect, WriteMode};

const OPTION_TABLE: &str = "a,archive r,recursive n,dry-run list-only delete del delete-before delete-during delete-delay \
    delete-after delete-excluded ignore-existing remove-source-files R,relative exclude= include= exclude-from= \
    include-from= files-from= f,filter= F C,cvs-exclude e,rsh= rsync-path= chmod= chown= backup backup-dir= suffix= \
    link-dest= compare-dest= copy-dest= partial partial-dir= T,temp-dir= bwlimit= timeout= port= max-size= min-size= \
    max-delete= log-file= out-format= info= password-file= B,block-size= M,remote-option= h,human-readable";

/// `--include` and `--exclude`, of which the first that matches decides.
struct Filters<'a>(Vec<(bool, &'a [u8])>);

impl Filters<'_> {
    fn excludes(&self, root: &Path, path: &Path) -> bool {
        let Some(relative) = RepoPath::from_absolute(root, path) else { return false };
        let name = relative.as_bytes();
        let matches = |pattern: &[u8]| match pattern.strip_suffix(b"/").unwrap_or(pattern) {
            _ if pattern.ends_with(b"/") && path.is_file() => false,
            [b'/', anchored @ ..] => text::matches_pattern(anchored, name),
            nested if nested.contains(&b'/') => {
                text::matches_pattern(nested, name) || text::matches_pattern(&[b"*/", nested].concat(), name)
            }
            plain => text::matches_pattern(plain, relative.file_name()),
        };
        self.0.iter().find(|(_, pattern)| matches(pattern)).is_some_and(|(excludes, _)| *excludes)
    }
}

fn is_remote(name: &[u8]) -> bool {
    name.split_str("/").next().is_some_and(|first| first.contains(&b':'))
}

pub fn run_rsync(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse(OPTION_TABLE, args);
    interpreter.print_unknown();
    let [sources @ .., destination] = options.operands.as_slice() else { return };
    let Some(directory) =
        interpreter.resolve_name(state, destination, SymlinkMode::Follow).filter(|_| !is_remote(destination))
    else {
        return;
    };
    if options.has_any(&["dry-run", "list-only"]) {
        return;
    }
    // The file selection of these options is not evaluated.
    if options.has_any(&["files-from", "exclude-from", "include-from", "filter", "F", "cvs-exclude", "relative"]) {
        return interpreter.report_effect(Effect::Write { path: directory, mode: WriteMode::Touch });
    }
    let rules = options.parsed.iter().filter(|(name, _)| matches!(*name, "include" | "exclude"));
    let filters = Filters(rules.filter_map(|(name, pattern)| Some((*name == "exclude", (*pattern)?))).collect());
    let recursive = options.has_any(&["archive", "recursive"]);
    let deletes = recursive && options.parsed.iter().any(|(name, _)| name.starts_with("del"));
    for name in sources {
        let source = interpreter.resolve_name(state, name, SymlinkMode::NoFollow).filter(|_| !is_remote(name));
        let is_tree = source.as_ref().is_some_and(|source| interpreter.file_system.is_directory(source));
        let sends_entries = name.ends_with(b"/") || text::base_name(name) == b".";
        let into_directory = is_tree
            || sources.len() > 1
            || destination.ends_with(b"/")
            || interpreter.file_system.is_directory(&directory);
        let target = match text::as_known(text::base_name(name)) {
            Some(base) if into_directory && !sends_entries => directory.join(paths::from_bytes(base)),
            _ => directory.clone(),
        };
        let Some(source) = source else {
            let write_mode = if interpreter.file_system.is_directory(&target) {
                WriteMode::Touch
            } else {
                WriteMode::Replace(Content::Unknown)
            };
            interpreter.report_write(target, write_mode);
            continue;
        };
        let root = if sends_entries { &source } else { source.parent().unwrap_or(&source) };
        let should_skip = |path: &Path| filters.excludes(root, path);
        if is_tree && !recursive || !sends_entries && should_skip(&source) {
            continue;
        }
        if deletes && is_tree && (sources.len() == 1 || !sends_entries) {
            delete_extraneous(interpreter, &source, &target, &should_skip, options.has("delete-excluded"));
        }
        let copy_options = CopyOptions {
            destination_symlinks: SymlinkMode::NoFollow,
            keeps_existing: options.has("ignore-existing"),
            should_skip: &should_skip,
        };
        copy_options.report_copy(interpreter, Some(source.clone()), target);
        if options.has("remove-source-files") {
            interpreter.report_effect(Effect::Remove { path: source, recursive: is_tree, is_move: true });
        }
    }
}

/// Removes what the target has and the source lacks.
fn delete_extraneous(
    interpreter: &mut Interpreter,
    source: &Path,
    target: &Path,
    should_skip: &dyn Fn(&Path) -> bool,
    deletes_excluded: bool,
) {
    let mut pending = vec![(source.to_path_buf(), target.to_path_buf())];
    while let Some((source, target)) = pending.pop() {
        for name in interpreter.file_system.list_directory(&target) {
            let (source, target) = (source.join(&name), target.join(&name));
            let is_excluded = should_skip(&source);
            let is_extra = if is_excluded { deletes_excluded } else { !interpreter.file_system.exists(&source) };
            if is_extra {
                interpreter.report_removal(&target, interpreter.file_system.is_directory(&target));
            } else if !is_excluded && interpreter.file_system.is_directory(&source) {
                pending.push((source, target));
            }
        }
    }
}
