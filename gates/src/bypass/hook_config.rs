//! Writes to the files that make up the hook configuration. An edit that preserves gatepost's part passes.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_core::{Result, env, files, paths, text};
use gatepost_hook_config::git::{self, Hook};
use gatepost_hook_config::receipt::Receipt;
use gatepost_hook_config::{manager, user};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use gatepost_shell::WriteMode;
use gatepost_verdict::Severity;
use strum::VariantArray;

use super::config_paths::{build_finding, resolve_if_related};
use super::{Rule, settings};
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::target::{ChangeKind, FileChange};

pub(super) fn is_git_config(context: &GateContext, path: &Path) -> bool {
    let is_clone_config = path.starts_with(&context.repo.location().common_dir)
        && (path.ends_with("config.worktree") || *path == context.repo.location().common_dir.join("config"));
    is_clone_config
        || ((path.ends_with(".gitconfig") || path.ends_with("git/config"))
            && env::home_dir().is_some_and(|home| {
                [".gitconfig", ".config/git/config"].iter().any(|name| paths::resolve_path(&home.join(name)) == path)
            }))
}

pub(super) fn check_file_change(context: &GateContext, output: &mut GateOutput, change: &FileChange) -> Result<()> {
    let (clone, location) = (context.repo.location(), &change.absolute_path);
    let hooks_directory = git::get_default_hooks_directory(clone);
    // Resolved only for a path outside every worktree, so that an ordinary edit costs no I/O.
    let hooks_directory =
        if change.worktree_path.is_none() { paths::resolve_path(&hooks_directory) } else { hooks_directory };
    let shims = Hook::VARIANTS.iter().flat_map(|hook| {
        ["", manager::LEGACY_SUFFIX, manager::DISPLACED_SUFFIX]
            .map(|suffix| hooks_directory.join(format!("{hook}{suffix}")))
    });
    let is_shim = |path: &PathBuf| {
        files::read_file(path)
            .is_ok_and(|content| content.is_some_and(|content| gatepost_hook_config::shim::is_gatepost_shim(&content)))
    };
    let affects = |path: &Path| match change.kind {
        ChangeKind::Write(WriteMode::Touch) => path == location && !path.exists(),
        ChangeKind::Write(WriteMode::Chmod { executable, recursive }) => {
            *executable == Some(false) && (path == location || (*recursive && path.starts_with(location)))
        }
        _ => path == location || change.removes_path(path),
    };
    let state = context.repo.state();
    // The discard gate handles removal of the whole repository.
    if change.removes_path(&clone.common_dir) {
        return Ok(());
    }
    // A linked worktree's scope is stored in its own git directory.
    let below_worktrees = location.strip_prefix(clone.common_dir.join("worktrees"));
    let affects_directory =
        |directory: &Path| affects(directory) || (location.starts_with(directory) && affects(location));
    let affects_user_state = || {
        let directory = user::get_user_state().ok().and_then(|state| resolve_if_related(state.path(), location));
        directory.is_some_and(|directory| affects_directory(&directory) && directory.exists())
    };
    let program_directory = hooks_directory.join("gatepost");
    if affects_directory(state.path())
        || (affects_directory(&program_directory) && program_directory.exists())
        || (change.worktree_path.is_none() && affects_user_state())
        || (below_worktrees
            .is_ok_and(|relative_path| relative_path.iter().nth(1).is_some_and(|name| name == "gatepost"))
            && affects(location))
        || shims.filter(|path| affects(path)).any(|path| is_shim(&path))
    {
        output.add_finding(
            Severity::Deny,
            build_finding(location, "this is part of gatepost's hook configuration or records; ask the person")
                .with_suggested_command("gatepost doctor"),
        );
    } else if is_git_config(context, location) {
        check_git_config_write(output, change)?;
    } else {
        settings::check_file_change(context, output, change)?;
    }
    Ok(())
}

fn check_git_config_write(output: &mut GateOutput, change: &FileChange) -> Result<()> {
    let extract_hook_lines = |text: &[u8]| -> Vec<Vec<u8>> {
        let lines = text.lines().map(|line| line.trim().to_ascii_lowercase());
        lines
            .filter(|line| {
                ["hookspath", "[hook", "gatepost", "enabled"].iter().any(|keyword| line.contains_str(keyword))
            })
            .collect()
    };
    let before = files::read_file(&change.absolute_path)?.unwrap_or_default();
    match change.predict_content(&before) {
        Some(after) if extract_hook_lines(&after) == extract_hook_lines(&before) => {}
        Some(_) => output.add_finding(
            Severity::Deny,
            PendingFinding {
                rule: Rule::HooksConfig.id(),
                ..build_finding(&change.absolute_path, "this changes where git finds its hooks; ask the person")
            },
        ),
        None => output.add_finding(
            Severity::Ask,
            build_finding(
                &change.absolute_path,
                "this may change where git finds its hooks; `git config` would need no approval",
            ),
        ),
    }
    Ok(())
}

/// Adds a finding with `severity` if git would not reach one of `hooks` at `location`.
pub(super) fn check_hooks(
    context: &GateContext,
    output: &mut GateOutput,
    location: &Location,
    hooks: &[Hook],
    severity: Severity,
) -> Result<()> {
    let other_repo =
        (location.git_dir != context.repo.location().git_dir).then(|| Repo::open(location.clone())).transpose()?;
    let problem = match Receipt::load(&location.state())? {
        Some(receipt) => {
            git::find_reachability_problem(other_repo.as_ref().unwrap_or(context.repo), receipt.route, hooks)?
        }
        None => Some("the receipt is missing".to_owned()),
    };
    if let Some(problem) = problem {
        let message = format!(
            "git does not reach gatepost's hooks in {}, so commits and pushes are not checked: {}; \
             repair them in a separate command first",
            location.worktree_id(),
            text::escape_and_truncate(problem, 300)
        );
        output.add_finding(
            severity,
            PendingFinding::for_command(Rule::Unwired.id(), "git", message).with_suggested_command("gatepost install"),
        );
    }
    Ok(())
}
