//! Interprets a command line as bash would, and collects effects instead of performing them.

mod builtins;
mod command_log;
mod conditions;
mod directories;
mod flow;
mod reads;
mod redirect;
mod scripts;
mod shell_state;
mod simple;
mod variables;

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use directories::{change_directory, resolve_logical_path};
pub use scripts::{PARSING_COST, run_shell};
pub use shell_state::{
    BranchOutput, Jump, ShellOption, ShellState, Status, advance_iteration, merge_states, min_failure_count,
    partition_by_status, prune_unlikely_states,
};

use crate::file_system::{FileSystemOverlay, Node, SymlinkMode};
use crate::limits::{Budget, MAX_RECURSION_DEPTH, Resource};
use crate::programs::processes::ProcessTable;
use crate::read::FileReads;
use crate::stream::Stream;
use crate::syntax::Lifted;
use crate::text::{self, Text};
use crate::{AnalysisContext, Content, Effect, WriteMode};

/// The state that all branches of a command line share. Per-branch state is in [`ShellState`].
pub struct Interpreter<'a> {
    pub context: &'a AnalysisContext<'a>,
    pub budget: &'a Budget,
    pub file_system: FileSystemOverlay<'a>,
    pub effects: Vec<Effect>,
    pub command_log: command_log::CommandLog,
    pub lifted: Vec<Lifted>,
    pub input: Stream,
    pub output: Stream,
    /// The reads of the command substitutions and variables in the words being expanded.
    pub substituted_reads: FileReads,
    /// By variable name: the last assigned values, and the reads that they came from.
    variable_reads: HashMap<String, (Vec<Text>, FileReads)>,
    /// The read of the file that `source` is interpreting.
    sourced_reads: FileReads,
    /// The reads whose `NAME=value` lines were exported, as by `export $(cat .env)`.
    exported_reads: FileReads,
    /// By path: the reads whose output a redirection has written to that file.
    redirected_reads: HashMap<PathBuf, FileReads>,
    /// The git aliases that earlier commands set, as config keys and values.
    pub new_aliases: Vec<(String, Text)>,
    pub temporary_file_count: usize,
    pub has_background_job: bool,
    pub process_table: Rc<ProcessTable>,
    /// The last program printed a listing of processes, which the next one may filter.
    pub has_printed_process_listing: bool,
    pub named_paths: BTreeSet<PathBuf>,
    /// The arguments of unknown programs. They suggest which directories those programs may have created.
    unknown_calls: Vec<Text>,
    /// The output of each process substitution.
    pipes: Vec<Stream>,
    /// The scripts being interpreted, innermost last.
    scripts: Vec<Text>,
    depth: usize,
    /// The number of enclosing conditions. `set -e` has no effect inside one.
    condition_depth: usize,
}

const PIPE_PREFIX: &str = "/dev/fd/pipe";

/// Returns the index in a file name from [`Interpreter::register_pipe`].
fn parse_pipe_index(name: &[u8]) -> Option<usize> {
    text::parse_number(name.strip_prefix(PIPE_PREFIX.as_bytes())?)
}

impl<'a> Interpreter<'a> {
    pub fn new(context: &'a AnalysisContext<'a>, budget: &'a Budget) -> Self {
        Self {
            context,
            budget,
            file_system: FileSystemOverlay::new(budget),
            effects: Vec::new(),
            command_log: Default::default(),
            lifted: Vec::new(),
            input: Stream::inherited(),
            output: Stream::default(),
            substituted_reads: FileReads::default(),
            variable_reads: HashMap::new(),
            sourced_reads: FileReads::default(),
            exported_reads: FileReads::default(),
            redirected_reads: HashMap::new(),
            new_aliases: Vec::new(),
            temporary_file_count: 0,
            has_background_job: false,
            process_table: Rc::new(ProcessTable::new(context.processes)),
            has_printed_process_listing: false,
            named_paths: BTreeSet::new(),
            unknown_calls: Vec::new(),
            pipes: Vec::new(),
            scripts: Vec::new(),
            depth: 0,
            condition_depth: 0,
        }
    }

    /// All recursion goes through this function, which enforces `MAX_RECURSION_DEPTH`.
    pub fn with_depth_limit<T>(&mut self, callback: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_RECURSION_DEPTH {
            self.budget.record_unchecked(format!("commands that are nested over {MAX_RECURSION_DEPTH} levels deep"));
            return None;
        }
        self.depth += 1;
        let result = callback(self);
        self.depth -= 1;
        Some(result)
    }

    /// Runs `callback` and returns its output separately.
    pub fn capture_output<T>(&mut self, callback: impl FnOnce(&mut Self) -> T) -> (T, Stream) {
        let outer = mem::take(&mut self.output);
        let result = callback(self);
        (result, mem::replace(&mut self.output, outer))
    }

    pub fn print(&mut self, text: Text) {
        self.output.append(Stream::literal(text));
    }

    pub fn print_line(&mut self, line: &[u8]) {
        self.print([line, b"\n"].concat());
    }

    pub fn print_unknown(&mut self) {
        self.output.append(Stream::unknown());
    }

    /// Returns a file name for which [`Self::open_stream`] returns `stream`.
    pub fn register_pipe(&mut self, stream: Stream) -> Text {
        self.pipes.push(stream);
        format!("{PIPE_PREFIX}{}", self.pipes.len() - 1).into_bytes()
    }

    /// Returns what a program would read from the file `name`.
    pub fn open_stream(&mut self, state: &ShellState, name: &[u8]) -> Stream {
        match (name, parse_pipe_index(name).and_then(|index| self.pipes.get_mut(index))) {
            (_, Some(pipe)) => mem::take(pipe),
            (b"-" | b"/dev/stdin", _) => mem::take(&mut self.input),
            (b"/dev/null", _) => Stream::default(),
            _ => {
                let mut stream = match self.file_system.look_up(state.cwd(), name, SymlinkMode::Follow) {
                    Node::File(content) => Stream::from_content(content),
                    _ => Stream::unknown(),
                };
                stream.reads = self.resolve_reads(state, name, None);
                stream
            }
        }
    }

    pub fn read_file(&mut self, state: &ShellState, name: &[u8]) -> Text {
        self.open_stream(state, name).read_text(&self.file_system)
    }

    pub fn resolve_name(&self, state: &ShellState, name: &[u8], symlink_mode: SymlinkMode) -> Option<PathBuf> {
        self.file_system.resolve_name(state.cwd(), name, symlink_mode)
    }

    pub fn report_effect(&mut self, effect: Effect) {
        if self.budget.consume(Resource::Effects, 1) {
            if let Effect::Write { path, .. } | Effect::Remove { path, .. } = &effect {
                self.record_changed_path(path);
            }
            self.effects.push(effect);
        }
    }

    /// Removes the effects from `split_index` on that also occur in `start_index..split_index`.
    pub fn deduplicate_effects(&mut self, start_index: usize, split_index: usize) {
        if split_index > start_index {
            for effect in self.effects.split_off(split_index) {
                let may_compare = self.budget.consume(Resource::Bytes, split_index - start_index);
                if !(may_compare && self.effects[start_index..split_index].contains(&effect)) {
                    self.effects.push(effect);
                }
            }
        }
    }

    /// Reports a write to the file `name`, unless it is a directory, which cannot be opened for writing.
    pub fn report_write_by_name(
        &mut self,
        state: &ShellState,
        name: &[u8],
        symlink_mode: SymlinkMode,
        write_mode: WriteMode,
    ) {
        if let Some(path) =
            self.resolve_name(state, name, symlink_mode).filter(|path| !self.file_system.is_directory(path))
        {
            self.report_write(path, write_mode);
        }
    }

    /// Reports a write, and applies it to the overlay for later commands.
    pub fn report_write(&mut self, path: PathBuf, mut write_mode: WriteMode) {
        if matches!(write_mode, WriteMode::Replace(_)) {
            self.redirected_reads.remove(&path);
        }
        let planned = match (&write_mode, self.file_system.get_node(&path)) {
            (WriteMode::Replace(Content::LinkTo(target)), _) => Some(Node::Symlink(target.clone())),
            (WriteMode::Replace(content), _) | (WriteMode::Append(content), Node::Missing) => {
                Some(Node::File(content.clone()))
            }
            (WriteMode::Append(Content::Literal(more)), Node::File(Content::Literal(old))) => {
                Some(Node::File(Content::Literal([old.as_slice(), more].concat())))
            }
            (WriteMode::Touch, Node::Missing) => Some(Node::File(Content::Literal(Text::new()))),
            (WriteMode::Edit, Node::Missing | Node::Symlink(_)) => Some(Node::File(Content::Unknown)),
            (WriteMode::Edit | WriteMode::Append(_), _) => {
                self.file_system.mark_edited(&path);
                None
            }
            _ => None,
        };
        if let Some(node) = planned {
            let size = if let Node::File(Content::Literal(text)) = &node { text.len() } else { 0 };
            self.budget.consume(Resource::Bytes, size);
            self.file_system.plan_node(&path, node);
        }
        if let WriteMode::Replace(content) | WriteMode::Append(content) = &mut write_mode {
            let is_exact = match content {
                Content::Literal(text) => text::is_known(text),
                Content::CopyOf(source) => !self.file_system.was_edited(source),
                _ => true,
            };
            if !is_exact {
                *content = Content::Unknown;
            }
        }
        self.report_effect(Effect::Write { path, mode: write_mode });
    }

    /// Reports a removal, and applies it to the overlay for later commands.
    pub fn report_removal(&mut self, path: &Path, recursive: bool) {
        self.file_system.plan_node(path, Node::Missing);
        self.report_effect(Effect::Remove { path: path.to_path_buf(), recursive, is_move: false });
    }

    /// Whether an unknown program has run, so files may exist that the overlay does not have.
    pub fn ran_unknown_program(&self) -> bool {
        !self.unknown_calls.is_empty()
    }

    /// Records a call whose effects are unknown.
    pub fn record_unknown_call(&mut self, args: &[Text]) {
        self.unknown_calls.push(args.join(&b' '));
        // What a filter such as `gunzip` makes of a download is still a download.
        self.output
            .append(self.input.find_download().map_or_else(Stream::unknown, |text| Stream::download(text.into())));
    }
}
