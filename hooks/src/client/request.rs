//! One event from a client, with the analysis of its shell command.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gatepost_clients::call::FileOperations;
use gatepost_clients::{Call, Client, Event, Payload, ShellCommand};
use gatepost_core::{Result, paths};
use gatepost_gates::discard;
use gatepost_gates::dispatch::agent;
use gatepost_shell::read::FileRead;
use gatepost_shell::{Effect, Effects};

use super::hook_source::HookSource;
use crate::agent::analyze_command;
use crate::skipped_discard::has_skipped_discard;

pub(super) struct Request {
    pub hook_source: HookSource,
    /// The client that sent the event.
    pub client: Client,
    pub event: Event,
    pub payload: Payload,
    pub call: Call,
    /// `Some` only before a shell command.
    pub analysis: Option<CommandAnalysis>,
    /// For a call that may write anything: its working directory, and the directories of the paths that it names.
    pub named_paths: Vec<PathBuf>,
    /// The first file or directory whose content the call prints.
    pub first_read: Option<FileRead>,
}

pub(super) struct CommandAnalysis {
    /// Only the effects that a gate may apply to.
    pub predicted: Effects,
    /// The part of the command that was not analyzed may destroy work.
    pub has_skipped_discard: bool,
}

impl CommandAnalysis {
    fn from_command(ShellCommand { text, dialect, directory, .. }: &ShellCommand) -> Self {
        let mut predicted = analyze_command(*dialect, text, directory);
        predicted.effects.retain(agent::needs_evaluation);
        Self { has_skipped_discard: has_skipped_discard(*dialect, text, directory, &predicted), predicted }
    }
}

fn get_effect_path(effect: &Effect) -> Option<&Path> {
    match effect {
        Effect::Write { path, .. } | Effect::Remove { path, .. } => Some(path),
        Effect::Git(call) => call.paths.as_ref().map(|paths| paths.git_dir.as_ref().unwrap_or(&paths.cwd).as_path()),
        Effect::Signal(_) | Effect::PullRequestMerge | Effect::Publish(_) | Effect::Gatepost { .. } => None,
    }
}

/// Returns `path` if it is a directory, or else its parent.
fn to_directory(mut path: PathBuf) -> PathBuf {
    if !path.is_dir() {
        path.pop();
    }
    path
}

impl Request {
    pub fn decode(hook_source: HookSource, client: Client, event: Event, payload: Payload) -> Result<Self> {
        let call = client.decode_call(&payload)?;
        let analysis = match &call {
            // After the call, the analysis only finds the other clones in which it has a checkpoint.
            Call::Shell(command) if event == Event::PreToolUse || command.text.contains(['/', '\\', '.']) => {
                Some(CommandAnalysis::from_command(command))
            }
            _ => None,
        };
        let named_paths = match (&call, analysis.as_ref().map(|analysis| &analysis.predicted)) {
            (_, Some(predicted)) if predicted.is_read_only => Vec::new(),
            (Call::Shell(command), Some(predicted)) => {
                let effect_paths =
                    predicted.effects.iter().filter(|_| event != Event::PreToolUse).filter_map(get_effect_path);
                let paths = predicted.named_paths.iter().map(|path| paths::resolve_path(path));
                let directories = paths.chain(effect_paths.map(Path::to_owned)).map(to_directory);
                let (directories, mut seen) =
                    ([command.directory.clone()].into_iter().chain(directories), HashSet::new());
                directories.filter(|directory| seen.insert(directory.clone())).collect()
            }
            (Call::Opaque | Call::DiscardWorktree, _) => vec![payload.cwd()?],
            _ => Vec::new(),
        };
        let first_read = match &call {
            Call::Read(reads) => reads.first().cloned(),
            _ => analysis.as_ref().and_then(|analysis| analysis.predicted.reads.first().cloned()),
        };
        let analysis = analysis.filter(|_| event == Event::PreToolUse);
        Ok(Self { hook_source, client, event, payload, call, analysis, named_paths, first_read })
    }

    pub fn effects(&self) -> &[Effect] {
        match (&self.call, &self.analysis) {
            (Call::Files(FileOperations { effects, .. }), _) => effects,
            (_, Some(analysis)) => &analysis.predicted.effects,
            _ => &[],
        }
    }

    /// Whether the call is of a kind that can destroy work.
    pub fn may_discard(&self) -> bool {
        matches!(self.call, Call::DiscardWorktree)
            || self.analysis.as_ref().is_some_and(|analysis| analysis.has_skipped_discard)
            || self.effects().iter().any(discard::may_discard)
    }

    /// The paths that the call affects. Any of them may be in a clone other than the session's.
    pub fn list_affected_paths(&self) -> Vec<&Path> {
        let edits = if let Call::Files(files) = &self.call { Some(files.edits.keys()) } else { None };
        edits
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
            .chain(self.effects().iter().filter_map(get_effect_path))
            .collect()
    }
}
