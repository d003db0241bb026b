//! The real file system, overlaid with the changes that earlier commands in the command line would make.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use gatepost_core::platform::Platform;
use gatepost_core::{files, paths, text as printable};

use crate::limits::{Budget, MAX_FILE_BYTES, MAX_NAME_BYTES, Resource};
use crate::text::{self, Text};
use crate::{Content, platform};

#[derive(Clone, PartialEq)]
pub enum Node {
    Missing,
    /// The real directory that provides its entries, or `None` for a new directory.
    Directory(Option<PathBuf>),
    /// A literal may contain `UNKNOWN_MARKER`.
    File(Content),
    Symlink(PathBuf),
}

impl Node {
    /// Whether this is the real file or directory at `path`, which no earlier command replaces.
    pub fn is_unchanged(&self, path: &Path) -> bool {
        matches!(self, Self::File(Content::CopyOf(real)) | Self::Directory(Some(real)) if real == path)
    }
}

/// Whether to follow a symlink in the last component of a path.
#[derive(Clone, Copy, PartialEq)]
pub enum SymlinkMode {
    Follow,
    NoFollow,
}

pub struct FileSystemOverlay<'a> {
    pub budget: &'a Budget,
    planned: BTreeMap<PathBuf, Node>,
    edited: BTreeSet<PathBuf>,
    /// The real directories seen so far. Each name that is resolved has them as ancestors.
    real_directories: RefCell<HashSet<OsString>>,
}

impl<'a> FileSystemOverlay<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, planned: BTreeMap::new(), edited: BTreeSet::new(), real_directories: RefCell::default() }
    }

    /// Resolves `name` relative to `cwd`. Returns `None` if either is unknown, or if the path is a device other than a disk.
    pub fn resolve_name(&self, cwd: Option<&Path>, name: &[u8], symlink_mode: SymlinkMode) -> Option<PathBuf> {
        let name = text::as_known(name).filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len()))?;
        let symlink_mode =
            if name.ends_with(b"/") || name.ends_with(b"/.") { SymlinkMode::Follow } else { symlink_mode };
        let path = platform::to_native_path(name);
        let is_absolute = path.is_absolute() || platform::is_virtual_path(&path);
        self.resolve_path(&if is_absolute { path } else { cwd?.join(path) }, symlink_mode)
    }

    pub fn resolve_path(&self, path: &Path, symlink_mode: SymlinkMode) -> Option<PathBuf> {
        // The kernel's limit on symlinks in one path.
        self.resolve_with_link_limit(path, symlink_mode, 40)
    }

    fn resolve_with_link_limit(&self, path: &Path, symlink_mode: SymlinkMode, links_left: u8) -> Option<PathBuf> {
        // Symlinks there, such as /dev/stdout, would resolve to this process's own files.
        let is_device =
            platform::is_virtual_path(path) && !path.starts_with("/dev/shm") && !platform::is_disk_path(path);
        if is_device || path.as_os_str().len() > MAX_NAME_BYTES {
            return None;
        }
        let (mut real, mut parts) = (PathBuf::new(), path.components());
        while let Some(part) = parts.next() {
            if part == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(part);
            let follows = symlink_mode == SymlinkMode::Follow || parts.clone().next().is_some();
            if follows && let Node::Symlink(target) = self.get_node(&real) {
                real.pop();
                real.push(target);
                real.extend(parts);
                return self.resolve_with_link_limit(&real, symlink_mode, links_left.checked_sub(1)?);
            }
        }
        Some(if Platform::CURRENT.is_case_insensitive() { self.restore_stored_names(real) } else { real })
    }

    /// Spells the existing part of the resolved `path` as the file system stores it, so that one file has one path.
    fn restore_stored_names(&self, path: PathBuf) -> PathBuf {
        let planned_root = path.ancestors().filter(|ancestor| self.planned.contains_key(*ancestor)).last();
        let real_part = planned_root.and_then(Path::parent).unwrap_or(&path);
        match path.strip_prefix(real_part) {
            Ok(rest) if path.is_absolute() => paths::resolve_path_no_follow(real_part).iter().chain(rest).collect(),
            _ => path.clone(),
        }
    }

    /// Returns the node at the resolved path `path`.
    pub fn get_node(&self, path: &Path) -> Node {
        match path
            .ancestors()
            .find_map(|ancestor| Some((self.planned.get(ancestor)?, path.strip_prefix(ancestor).ok()?)))
        {
            None => self.get_real_node(path),
            Some((node, rest)) if rest.as_os_str().is_empty() => node.clone(),
            Some((Node::Directory(Some(real)), rest)) => self.get_real_node(&real.join(rest)),
            Some(_) => Node::Missing,
        }
    }

    fn get_real_node(&self, path: &Path) -> Node {
        if self.real_directories.borrow().contains(path.as_os_str()) {
            return Node::Directory(Some(path.to_path_buf()));
        }
        let node = read_real_node(path);
        self.real_directories.borrow_mut().extend(matches!(node, Node::Directory(_)).then(|| OsString::from(path)));
        node
    }

    /// Returns the node that `name` resolves to, relative to `cwd`.
    pub fn look_up(&self, cwd: Option<&Path>, name: &[u8], symlink_mode: SymlinkMode) -> Node {
        self.resolve_name(cwd, name, symlink_mode).map_or(Node::Missing, |path| self.get_node(&path))
    }

    pub fn is_directory(&self, path: &Path) -> bool {
        matches!(self.get_node(path), Node::Directory(_))
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.get_node(path) != Node::Missing
    }

    /// Returns the sorted entry names of `directory`.
    pub fn list_directory(&self, directory: &Path) -> Vec<OsString> {
        let Node::Directory(real) = self.get_node(directory) else { return Vec::new() };
        let entries = real.and_then(|real| real.read_dir().ok()).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.take_while(|_| self.budget.consume(Resource::Entries, 1)).map(|entry| entry.file_name()).collect();
        let planned = self.planned_nodes_under(directory).filter(|(path, _)| path.parent() == Some(directory));
        names.extend(planned.filter_map(|(path, _)| path.file_name().map(OsString::from)));
        names.retain(|name| self.planned.get(&directory.join(name)) != Some(&Node::Missing));
        names.sort();
        names.dedup();
        names
    }

    /// Returns the bytes of `content`, or unknown text if they cannot be read.
    pub fn read_content(&self, content: &Content) -> Text {
        let text = match content {
            Content::Literal(text) => text.clone(),
            Content::CopyOf(path) => match files::read_prefix(path, MAX_FILE_BYTES as u64 + 1) {
                Ok(text) if text.len() <= MAX_FILE_BYTES => text,
                Ok(_) => {
                    self.budget
                        .record_unchecked(format!("{}: over {MAX_FILE_BYTES} bytes", printable::format_path(path)));
                    text::unknown()
                }
                Err(_) => text::unknown(),
            },
            Content::Unknown | Content::LinkTo(_) => text::unknown(),
        };
        if self.budget.consume(Resource::Bytes, text.len()) { text } else { text::unknown() }
    }

    /// Returns the root of the worktree that contains the resolved path `path`.
    pub fn find_worktree_root(&self, path: &Path) -> Option<PathBuf> {
        path.ancestors().find(|directory| self.exists(&directory.join(".git"))).map(Path::to_path_buf)
    }

    fn planned_nodes_under(&self, directory: &Path) -> impl Iterator<Item = (&PathBuf, &Node)> {
        self.planned.range(directory.to_path_buf()..).take_while(move |(path, _)| path.starts_with(directory))
    }

    pub fn plan_node(&mut self, path: &Path, node: Node) {
        let replaced: Vec<_> = self.planned_nodes_under(path).map(|(path, _)| path.clone()).collect();
        for path in replaced {
            self.planned.remove(&path);
        }
        self.planned.insert(path.to_path_buf(), node);
    }

    /// Records a partial change to `path`. If it is run as a script, its old text is still the best approximation.
    pub fn mark_edited(&mut self, path: &Path) {
        if let Node::File(Content::CopyOf(real)) = self.get_node(path) {
            self.edited.insert(real);
        } else if let Some(Node::File(Content::Literal(text))) = self.planned.get_mut(path) {
            text.extend([b'\n', text::UNKNOWN_MARKER, b'\n']);
        }
    }

    pub fn was_edited(&self, path: &Path) -> bool {
        self.edited.contains(path)
    }

    /// Plans the directory `path` and its missing ancestors.
    pub fn plan_directory(&mut self, path: &Path) {
        let missing: Vec<_> = path.ancestors().take_while(|directory| !self.exists(directory)).collect();
        if self.budget.consume(Resource::Entries, missing.len()) {
            missing.into_iter().rev().for_each(|directory| self.plan_node(directory, Node::Directory(None)));
        }
    }

    /// Copies the planned nodes under `original` to `copy`.
    pub fn copy_planned_entries(&mut self, original: &Path, copy: &Path) {
        let descendants =
            self.planned_nodes_under(original).filter(|(path, _)| *path != original && !path.starts_with(copy));
        let copies: Vec<_> = descendants
            .filter(|(_, node)| {
                let size = if let Node::File(Content::Literal(text)) = node { text.len() } else { 0 };
                self.budget.consume(Resource::Entries, 1) && self.budget.consume(Resource::Bytes, size)
            })
            .filter_map(|(path, node)| Some((copy.join(path.strip_prefix(original).ok()?), node.clone())))
            .collect();
        self.planned.extend(copies);
    }
}

fn read_real_node(path: &Path) -> Node {
    match path.symlink_metadata() {
        Err(_) => Node::Missing,
        Ok(metadata) if metadata.is_dir() => Node::Directory(Some(path.to_path_buf())),
        Ok(metadata) if metadata.is_file() => Node::File(Content::CopyOf(path.to_path_buf())),
        // Reading a pipe or a socket could block, so their content stays unknown.
        Ok(_) => path.read_link().map_or(Node::File(Content::Unknown), Node::Symlink),
    }
}
