//! Resolves the operands of a reading program to reads, and tracks reads through variables.

use std::path::{Path, PathBuf};

use super::{Interpreter, ShellState, parse_pipe_index};
use crate::Content;
use crate::file_system::{Node, SymlinkMode};
use crate::limits::Resource;
use crate::read::{DirectorySearch, FileRead, FileReads, OutputFilter, RegexSyntax};
use crate::text::Text;

/// The approximate memory use of a read, and of each of its filters.
const READ_BYTES: usize = 256;

impl Interpreter<'_> {
    /// Returns the reads that provide the content of the file `name`. A directory has none without a `search`.
    pub fn resolve_reads(&self, state: &ShellState, name: &[u8], search: Option<&DirectorySearch>) -> FileReads {
        match (name, parse_pipe_index(name).and_then(|index| self.pipes.get(index))) {
            (_, Some(pipe)) => pipe.reads.clone(),
            (b"-" | b"/dev/stdin", _) => self.input.reads.clone(),
            _ => {
                let redirected = self.find_redirected_reads(state, name).into_iter().flatten().cloned();
                self.resolve_file_read(state, name, search).into_iter().chain(redirected).collect()
            }
        }
    }

    fn find_redirected_reads(&self, state: &ShellState, name: &[u8]) -> Option<&FileReads> {
        let redirected_reads = Some(&self.redirected_reads).filter(|reads| !reads.is_empty())?;
        let path = self.resolve_name(state, name, SymlinkMode::Follow)?;
        redirected_reads.get(&path).filter(|_| self.file_system.exists(&path))
    }

    pub(super) fn record_redirected_reads(&mut self, path: PathBuf, reads: &FileReads) {
        if !reads.is_empty() && self.budget.consume(Resource::Bytes, reads.len() * READ_BYTES) {
            self.redirected_reads.entry(path).or_default().extend(reads.iter().cloned());
        }
    }

    /// Whether an earlier command has written a filtered version of `original` to `path`.
    pub fn is_derived_from(&self, path: &Path, original: &Path) -> bool {
        self.redirected_reads.get(path).is_some_and(|reads| reads.iter().any(|read| read.path == original))
    }

    fn resolve_file_read(&self, state: &ShellState, name: &[u8], search: Option<&DirectorySearch>) -> Option<FileRead> {
        let requested_path = self.resolve_name(state, name, SymlinkMode::NoFollow)?;
        let (mut path, mut node) = (requested_path.clone(), self.file_system.get_node(&requested_path));
        if matches!(node, Node::Symlink(_)) {
            path = self.resolve_name(state, name, SymlinkMode::Follow)?;
            node = self.file_system.get_node(&path);
        }
        let (path, search) = match node {
            Node::File(Content::CopyOf(real)) => (real, None),
            Node::Directory(Some(real)) => (real, Some(search?.clone())),
            Node::Missing => (path, None),
            _ => return None,
        };
        Some(FileRead { path, requested_path, search, filters: Vec::new() })
    }

    /// Records that the variable `name` gets `values` from `reads`, or from its line in the file being sourced.
    pub(super) fn record_variable_reads(&mut self, name: &str, values: &[Text], mut reads: FileReads) {
        reads.extend(select_assigned_values(&self.sourced_reads, name));
        if reads.is_empty() {
            self.variable_reads.remove(name);
        } else if self.budget.consume(Resource::Bytes, reads.len() * READ_BYTES) {
            self.variable_reads.insert(name.to_owned(), (values.to_vec(), reads));
        }
    }

    /// Adds the reads of the variable `name`, which expands to `values`, to those of the words being expanded.
    pub fn substitute_variable_reads(&mut self, name: &str, values: &[Text]) {
        let reads = self.list_variable_reads(name, values);
        self.substituted_reads.extend(reads);
    }

    /// Returns the reads that provide `values` to the variable `name`.
    pub fn list_variable_reads(&self, name: &str, values: &[Text]) -> FileReads {
        match self.variable_reads.get(name) {
            Some((assigned, reads)) if assigned == values => self.apply_filter(reads.iter().cloned(), &[]),
            Some(_) => FileReads::default(),
            None => self.apply_filter(select_assigned_values(&self.exported_reads, name), &[]),
        }
    }

    /// Returns the reads that a listing of the variables prints as `NAME=value`.
    pub fn list_environment_reads(&self, state: &ShellState, includes_unexported: bool) -> FileReads {
        let mut reads =
            self.apply_filter(self.exported_reads.iter().filter(|_| !state.environment_cleared).cloned(), &[]);
        for name in self.variable_reads.keys() {
            if let Some(variable) = state.variables.get(name).filter(|it| it.exported || includes_unexported) {
                let script = format!("s/^/{name}=/");
                let prefix_filter = OutputFilter::Sed { script, is_quiet: false, syntax: RegexSyntax::Basic };
                reads.extend(self.apply_filter(self.list_variable_reads(name, &variable.values), &[prefix_filter]));
            }
        }
        reads
    }

    /// Returns `reads` with `filters` added to each.
    pub fn apply_filter(&self, reads: impl IntoIterator<Item = FileRead>, filters: &[OutputFilter]) -> FileReads {
        let is_in_budget =
            |read: &FileRead| self.budget.consume(Resource::Bytes, (read.filters.len() + 1) * READ_BYTES);
        reads.into_iter().take_while(is_in_budget).map(|read| read.with_filters(filters)).collect()
    }
}

/// Narrows `reads` to the value on the line that assigns the variable `name`.
fn select_assigned_values(reads: &FileReads, name: &str) -> impl Iterator<Item = FileRead> {
    reads.iter().map(move |read| {
        let line_filter = OutputFilter::from_pattern(format!("^[[:space:]]*(export )?{name}="));
        read.clone().with_filters(&[line_filter, OutputFilter::Cut { delimiter: Some('='), list: "2-".to_owned() }])
    })
}
