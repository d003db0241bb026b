//! `cp`, `mv`, `ln` and `install`, which take sources and a destination that may be a directory.

use std::path::{Path, PathBuf};

use gatepost_core::paths;

use crate::file_system::{Node, SymlinkMode};
use crate::options::Options;
use crate::run::{Interpreter, ShellState};
use crate::text::{self, Text};
use crate::{Content, Effect, WriteMode};

macro_rules! table {
    ($own:literal) => {
        concat!($own, " t,target-directory= T,no-target-directory S,suffix= b backup?")
    };
}

/// Returns each source with its destination name.
fn list_source_target_pairs<'a>(
    interpreter: &Interpreter,
    state: &ShellState,
    options: &Options<'a>,
    symlink_mode: SymlinkMode,
) -> Vec<(&'a [u8], Text)> {
    let (sources, directory) = match (options.value("target-directory"), options.operands.as_slice()) {
        (Some(directory), sources) => (sources, directory),
        (None, [source, target]) => {
            let is_directory = match interpreter.file_system.look_up(state.cwd(), target, symlink_mode) {
                Node::Directory(_) => true,
                // Only a directory can be renamed to `new/`.
                _ => {
                    target.ends_with(b"/")
                        && !matches!(
                            interpreter.file_system.look_up(state.cwd(), source, symlink_mode),
                            Node::Directory(_)
                        )
                }
            };
            if !is_directory || options.has("no-target-directory") {
                return vec![(source, target.to_vec())];
            }
            (&options.operands[..1], *target)
        }
        (None, [sources @ .., directory]) => (sources, *directory),
        (None, []) => return Vec::new(),
    };
    let may_be_directory = match interpreter
        .resolve_name(state, directory, SymlinkMode::Follow)
        .map(|path| interpreter.file_system.get_node(&path))
    {
        Some(Node::Missing) => interpreter.ran_unknown_program() || options.has("D"),
        Some(Node::File(_)) => false,
        _ => true,
    };
    if !may_be_directory {
        return Vec::new();
    }
    let name = |source| if options.has("parents") { source } else { text::base_name(source) };
    sources.iter().map(|&source| (source, text::join_path(directory, name(source)))).collect()
}

/// How a tree is copied.
pub struct CopyOptions<'a> {
    /// Whether to follow a symlink at the destination.
    pub destination_symlinks: SymlinkMode,
    pub keeps_existing: bool,
    /// Whether to leave out a source.
    pub should_skip: &'a dyn Fn(&Path) -> bool,
}

impl CopyOptions<'_> {
    const REPLACING: CopyOptions<'static> =
        CopyOptions { destination_symlinks: SymlinkMode::NoFollow, keeps_existing: false, should_skip: &|_| false };
    pub const FOLLOWING_SYMLINKS: CopyOptions<'static> =
        CopyOptions { destination_symlinks: SymlinkMode::Follow, ..CopyOptions::REPLACING };

    /// Reports the writes of a copy. Recurses only where both the source and the target are directories.
    pub fn report_copy(&self, interpreter: &mut Interpreter, source: Option<PathBuf>, target: PathBuf) {
        let mut pending = vec![(source, target)];
        while let Some((source, target)) = pending.pop() {
            let node = source.as_deref().map_or(Node::Missing, |source| interpreter.file_system.get_node(source));
            let symlink_mode =
                if matches!(node, Node::Symlink(_)) { SymlinkMode::NoFollow } else { self.destination_symlinks };
            let Some(target) = interpreter
                .file_system
                .resolve_path(&target, symlink_mode)
                .filter(|target| Some(target) != source.as_ref())
            else {
                continue;
            };
            match (node, interpreter.file_system.get_node(&target), source) {
                (Node::Directory(_), Node::Directory(_), Some(source)) => {
                    let names = interpreter.file_system.list_directory(&source).into_iter().rev();
                    let names = names.filter(|name| !(self.should_skip)(&source.join(name)));
                    pending.extend(names.map(|name| (Some(source.join(&name)), target.join(&name))));
                }
                (Node::Directory(real), Node::Missing, Some(source)) => {
                    interpreter.report_write(
                        target.clone(),
                        WriteMode::Replace(real.clone().map_or(Content::Unknown, Content::CopyOf)),
                    );
                    interpreter.file_system.plan_node(&target, Node::Directory(real));
                    interpreter.file_system.copy_planned_entries(&source, &target);
                }
                (Node::Directory(_), ..) | (_, Node::Directory(_), _) => {}
                (_, Node::File(_) | Node::Symlink(_), _) if self.keeps_existing => {}
                // `jq ... FILE > tmp && mv tmp FILE` does what `sed -i` does.
                (Node::File(Content::Unknown | Content::Literal(_)), Node::File(_), Some(source))
                    if interpreter.is_derived_from(&source, &target) =>
                {
                    interpreter.report_write(target, WriteMode::Edit)
                }
                (Node::File(content), ..) => interpreter.report_write(target, WriteMode::Replace(content)),
                (Node::Symlink(link), ..) => {
                    interpreter.report_write(target, WriteMode::Replace(Content::LinkTo(link)))
                }
                (Node::Missing, ..) => interpreter.report_write(target, WriteMode::Replace(Content::Unknown)),
            }
        }
    }
}

fn keeps_existing(options: &Options) -> bool {
    options.has("no-clobber") || options.value("update").is_some_and(|which| which.starts_with(b"none"))
}

/// Resolves a source. Fails for an unmatched glob; any other missing file may still be created before the copy.
fn resolve_source(
    interpreter: &Interpreter,
    state: &ShellState,
    name: &[u8],
    symlink_mode: SymlinkMode,
) -> Result<Option<PathBuf>, ()> {
    let path = interpreter.resolve_name(state, name, symlink_mode);
    let is_empty_glob = name.contains(&b'*') && path.as_ref().is_some_and(|path| !interpreter.file_system.exists(path));
    if is_empty_glob { Err(()) } else { Ok(path) }
}

pub fn run_cp(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let table = table!(
        "r,recursive R a,archive n,no-clobber u update? P,no-dereference d L,dereference H parents remove-destination \
         no-preserve= preserve? sparse= s,symbolic-link l,link"
    );
    let options = Options::parse(table, args);
    let recursive = options.has_any(&["recursive", "R", "archive"]);
    let keeps_links =
        (recursive || options.has_any(&["no-dereference", "d"])) && !options.has_any(&["dereference", "H"]);
    let replaces_links = options.has_any(&["remove-destination", "symbolic-link", "link", "b", "backup"]);
    let destination_symlinks = if replaces_links { SymlinkMode::NoFollow } else { SymlinkMode::Follow };
    let copy_options =
        CopyOptions { destination_symlinks, keeps_existing: keeps_existing(&options), ..CopyOptions::REPLACING };
    for (source, target) in list_source_target_pairs(interpreter, state, &options, SymlinkMode::Follow) {
        let Some(target) = interpreter.resolve_name(state, &target, SymlinkMode::NoFollow) else { continue };
        match resolve_source(
            interpreter,
            state,
            source,
            if keeps_links { SymlinkMode::NoFollow } else { SymlinkMode::Follow },
        ) {
            Ok(Some(source)) if interpreter.file_system.is_directory(&source) && !recursive => {}
            Ok(None) if source == b"/dev/null" => {
                interpreter.report_write_by_name(
                    state,
                    paths::to_bytes(&target),
                    destination_symlinks,
                    WriteMode::Replace(Content::Literal(Text::new())),
                );
            }
            Ok(source) => copy_options.report_copy(interpreter, source, target),
            Err(()) => {}
        }
    }
}

pub fn run_mv(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse(table!("n,no-clobber u update?"), args);
    for (source, target) in list_source_target_pairs(interpreter, state, &options, SymlinkMode::Follow) {
        let Ok(source) = resolve_source(interpreter, state, source, SymlinkMode::NoFollow) else { continue };
        let target = interpreter.resolve_name(state, &target, SymlinkMode::NoFollow);
        report_move(interpreter, source, target, keeps_existing(&options));
    }
}

/// Reports a move, unless the existing `target` would make it fail. Either path may be unknown.
pub fn report_move(
    interpreter: &mut Interpreter,
    source: Option<PathBuf>,
    target: Option<PathBuf>,
    keeps_existing: bool,
) {
    let recursive = source.as_ref().is_some_and(|source| interpreter.file_system.is_directory(source));
    let is_refused = target.as_ref().is_some_and(|target| {
        source.as_ref().is_some_and(|source| target.starts_with(source))
            || match interpreter.file_system.get_node(target) {
                Node::Missing => false,
                Node::Directory(_) => !recursive || !interpreter.file_system.list_directory(target).is_empty(),
                _ => recursive || keeps_existing,
            }
    });
    if is_refused {
        return;
    }
    if let Some(path) = source.clone() {
        interpreter.report_effect(Effect::Remove { path, recursive, is_move: true });
    }
    if let Some(target) = target {
        CopyOptions::REPLACING.report_copy(interpreter, source.clone(), target);
    }
    if let Some(source) = source {
        interpreter.file_system.plan_node(&source, Node::Missing);
    }
}

pub fn run_ln(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let mut options = Options::parse(table!("s,symbolic f,force n,no-dereference r,relative"), args);
    if options.operands.len() == 1 && !options.has("target-directory") {
        options.operands.push(b".");
    }
    let copy_options =
        CopyOptions { keeps_existing: !options.has_any(&["force", "b", "backup"]), ..CopyOptions::REPLACING };
    let symlink_mode = if options.has("no-dereference") { SymlinkMode::NoFollow } else { SymlinkMode::Follow };
    for (source, target) in list_source_target_pairs(interpreter, state, &options, symlink_mode) {
        let Some(target) = interpreter.resolve_name(state, &target, SymlinkMode::NoFollow) else { continue };
        let source_path = interpreter.resolve_name(state, source, SymlinkMode::NoFollow);
        if !options.has("symbolic") {
            copy_options.report_copy(interpreter, source_path, target);
        } else if !(interpreter.file_system.is_directory(&target)
            || copy_options.keeps_existing && interpreter.file_system.exists(&target))
        {
            let link =
                if options.has("relative") { source_path } else { text::as_known(source).map(paths::from_bytes) };
            interpreter.report_write(target, WriteMode::Replace(link.map_or(Content::Unknown, Content::LinkTo)));
        }
    }
}

pub fn run_install(interpreter: &mut Interpreter, state: &ShellState, args: &[Text]) {
    let options = Options::parse(table!("d,directory D m,mode= o,owner= g,group= strip strip-program="), args);
    if options.has("directory") {
        let directories: Vec<_> = options
            .operands
            .iter()
            .filter_map(|name| interpreter.resolve_name(state, name, SymlinkMode::Follow))
            .collect();
        return directories.iter().for_each(|directory| interpreter.file_system.plan_directory(directory));
    }
    for (source, target) in list_source_target_pairs(interpreter, state, &options, SymlinkMode::Follow) {
        let source = interpreter.resolve_name(state, source, SymlinkMode::Follow);
        let is_file = !source.as_ref().is_some_and(|source| interpreter.file_system.is_directory(source));
        if let Some(target) = interpreter.resolve_name(state, &target, SymlinkMode::NoFollow).filter(|_| is_file) {
            if let Some(directory) = target.parent().filter(|_| options.has("D")) {
                interpreter.file_system.plan_directory(directory);
            }
            CopyOptions::REPLACING.report_copy(interpreter, source, target);
        }
    }
}
