//! Works out in which worktrees a call may write, and which paths it is predicted to change there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gatepost_checkpoints::recorder::{CallScope, CallStart};
use gatepost_core::paths::RepoPath;
use gatepost_repo::location::{Location, Worktree, WorktreeId};
use gatepost_shell::{Action, Effect, GitCall};

/// A call that may write.
pub(crate) struct PlannedCall<'a> {
    /// The command line, or the tool's name.
    pub text: &'a str,
    /// The files that an edit tool writes.
    pub edited_files: Vec<&'a Path>,
    pub effects: &'a [Effect],
    /// The working directory and the other paths that it names. Empty for an edit tool, which writes nothing else.
    pub named_paths: Vec<&'a Path>,
    pub is_background: bool,
}

impl PlannedCall<'_> {
    /// The start of the call's text, with credentials masked.
    pub(super) fn describe(&self, max_chars: usize) -> String {
        if self.named_paths.is_empty() {
            return self.text.to_owned();
        }
        // The scan reads past the cut, so a credential that the cut would split is still recognised.
        let scanned = &self.text[..self.text.floor_char_boundary(max_chars * 16)];
        gatepost_gates::leak::redact_text(scanned).chars().take(max_chars).collect()
    }

    /// The worktree of the working directory. `None` for an edit tool.
    pub(super) fn find_calling_worktree(&self, clone: &Location) -> Option<WorktreeId> {
        find_innermost_worktree(clone, self.named_paths.first()?).map(|worktree| worktree.id)
    }

    /// Each worktree in which the call may write, with a copy of `template` that has the predictions for it.
    pub(super) fn list_targets(&self, clone: &Location, template: &CallStart) -> Vec<(Worktree, CallStart)> {
        let mut targets = Targets { clone, template, worktrees: HashMap::new(), starts: Vec::new() };
        for path in &self.named_paths {
            targets.find_start(path);
        }
        let is_exact = self.named_paths.is_empty();
        self.edited_files.iter().for_each(|path| targets.add_predicted_path(path, is_exact));
        for effect in self.effects {
            match effect {
                Effect::Write { path, .. } | Effect::Remove { path, .. } => targets.add_predicted_path(path, is_exact),
                Effect::Git(GitCall { paths: Some(paths), action, .. }) if *action != Action::Read => {
                    let directory = paths.work_tree.as_ref().unwrap_or(&paths.cwd);
                    targets.find_start(directory).into_iter().for_each(|(_, start)| start.runs_git = true);
                }
                Effect::Gatepost { args } if gatepost_gates::push::is_landing(args) => {
                    targets.starts.iter_mut().for_each(|(_, start)| start.runs_git = true);
                }
                _ => {}
            }
        }
        for effects in self.effects.array_windows() {
            if let [Effect::Remove { path: source, is_move: true, .. }, Effect::Write { path, .. }] = effects {
                targets.add_move(source, path);
            }
        }
        targets.starts
    }
}

/// The innermost worktree of `clone` that contains `directory`, which may be in a submodule.
fn find_innermost_worktree(clone: &Location, directory: &Path) -> Option<Worktree> {
    let location = Location::find_containing(directory).ok()??;
    if location.common_dir == clone.common_dir {
        location.worktree()
    } else {
        find_innermost_worktree(clone, location.root?.parent()?)
    }
}

struct Targets<'a> {
    clone: &'a Location,
    template: &'a CallStart,
    /// By directory.
    worktrees: HashMap<PathBuf, Option<Worktree>>,
    starts: Vec<(Worktree, CallStart)>,
}

impl Targets<'_> {
    fn find_worktree(&mut self, directory: &Path) -> Option<Worktree> {
        let search = || find_innermost_worktree(self.clone, directory);
        self.worktrees.entry(directory.to_owned()).or_insert_with(search).clone()
    }

    fn find_start(&mut self, directory: &Path) -> Option<&mut (Worktree, CallStart)> {
        let worktree = self.find_worktree(directory)?;
        if self.starts.iter().all(|(known, _)| known.id != worktree.id) {
            self.starts.push((worktree.clone(), self.template.clone()));
        }
        self.starts.iter_mut().find(|(known, _)| known.id == worktree.id)
    }

    fn add_move(&mut self, source: &Path, destination: &Path) {
        let source_worktree = source.parent().and_then(|parent| self.find_worktree(parent));
        let Some((worktree, start)) = destination.parent().and_then(|parent| self.find_start(parent)) else { return };
        if source_worktree.is_some_and(|it| it.id == worktree.id) {
            start.moved_paths.extend(RepoPath::from_absolute(&worktree.root, source));
        } else {
            start.moves_unsaved_content = true;
        }
    }

    fn add_predicted_path(&mut self, path: &Path, is_exact: bool) {
        let is_directory = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        let directory = if is_directory { path } else { path.parent().unwrap_or(path) };
        let Some((worktree, start)) = self.find_start(directory) else { return };
        let is_first = start.predicted_paths.is_empty();
        start.predicted_paths.extend(RepoPath::from_absolute(&worktree.root, path));
        if is_directory {
            start.scope = CallScope::Worktree;
        } else if is_exact && is_first {
            start.scope = CallScope::PredictedPaths;
        }
    }
}
