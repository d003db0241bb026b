//! Flags, settings and commands that disable the gates.

use gatepost_core::Result;
use gatepost_core::paths::RepoPath;
use gatepost_hook_config::git::{self, Hook, HooksPath};
use gatepost_hook_config::include;
use gatepost_policy as policy;
use gatepost_shell::{Action, ConfigChange, ConfigFile, GitCall, Integration};
use gatepost_verdict::Severity;

use super::{Rule, hook_config, protected};
use crate::context::GateContext;
use crate::output::{GateOutput, PendingFinding};
use crate::target::GitCallContext;

const ADVICE: &str = "run it without that, and fix what the gates report";

/// `git_context` is `None` if the call's working directory is unknown or in another repository.
pub(super) fn check_git_call(
    context: &GateContext,
    output: &mut GateOutput,
    call: &GitCall,
    git_context: Option<&GitCallContext>,
) -> Result<()> {
    let may_be_in_clone = git_context.is_some() || call.paths.is_none();
    let command = match &call.action {
        Action::Config { file, change } => return check_config_change(context, output, file, change, may_be_in_clone),
        _ if !may_be_in_clone => return Ok(()),
        Action::SendPack => {
            let message =
                "this updates a remote without running the pre-push hook, which skips the gates; use `git push`";
            output.add_finding(
                Severity::Deny,
                PendingFinding::for_command(Rule::NoVerify.id(), "git send-pack", message),
            );
            return Ok(());
        }
        Action::Commit { .. } => "git commit",
        Action::Push { .. } => "git push",
        Action::Integrate {
            verb: Integration::Merge | Integration::Pull | Integration::CherryPick | Integration::Revert,
            ..
        } => "git merge",
        Action::Unknown => "git",
        _ => return Ok(()),
    };
    let mut deny = |rule: Rule, reason: &str| {
        output
            .add_finding(Severity::Deny, PendingFinding::for_command(rule.id(), command, format!("{reason}; {ADVICE}")))
    };
    if call.skips_hooks {
        deny(Rule::NoVerify, "--no-verify skips the gates");
    }
    if call.overrides_gatepost {
        deny(Rule::Switch, "gatepost's own variables are for a person");
    }
    for (key, _) in call.settings.iter().filter(|(key, _)| git::can_disable_hooks(key) || key.starts_with("include")) {
        deny(
            Rule::HooksConfig,
            &format!("setting {} can keep git from reaching the gates", gatepost_core::text::quote_name(key)),
        );
    }
    match (git_context, &call.action) {
        (Some(git_context), Action::Commit { .. }) => {
            hook_config::check_hooks(context, output, &git_context.location, &Hook::COMMIT_HOOKS, Severity::Deny)
        }
        (Some(git_context), Action::Push { .. }) => {
            hook_config::check_hooks(context, output, &git_context.location, &[Hook::PrePush], Severity::Deny)
        }
        _ => Ok(()),
    }
}

fn check_config_change(
    context: &GateContext,
    output: &mut GateOutput,
    file: &ConfigFile,
    change: &ConfigChange,
    may_be_in_clone: bool,
) -> Result<()> {
    let applies_to_clone = match file {
        ConfigFile::Local | ConfigFile::Worktree => may_be_in_clone,
        ConfigFile::Global | ConfigFile::System => true,
        ConfigFile::Named(path) => path.as_ref().is_some_and(|path| hook_config::is_git_config(context, path)),
    };
    // Removing a setting is harmful only if gatepost installed it.
    let is_gatepost_key = |key: &str| -> Result<bool> {
        let is_local = !matches!(file, ConfigFile::Global | ConfigFile::System | ConfigFile::Worktree);
        let is_gatepost_hooks_path = match key {
            "core" | "core.hookspath" => HooksPath::read(context.repo.location())?.is_overwritten,
            "include" | include::INCLUDE_KEY => HooksPath::read(context.repo.location())?.is_forwarding,
            _ => false,
        };
        Ok(is_local
            && (is_gatepost_hooks_path
                || key.starts_with("gatepost")
                || (key.starts_with("hook.gatepost-") && !key.ends_with(".enabled"))))
    };
    let key = match change {
        _ if !applies_to_clone => return Ok(()),
        ConfigChange::Set { key, .. } if git::can_disable_hooks(key) => key,
        ConfigChange::Unset { key }
        | ConfigChange::RemoveSection { section: key }
        | ConfigChange::RenameSection { from: key, .. }
            if is_gatepost_key(key)? =>
        {
            key
        }
        _ => return Ok(()),
    };
    let message = format!(
        "changing {} can keep git from reaching the gates; ask the person",
        gatepost_core::text::quote_name(key)
    );
    output.add_finding(
        Severity::Deny,
        PendingFinding::for_command(Rule::HooksConfig.id(), "git config", message)
            .with_suggested_command("gatepost doctor"),
    );
    Ok(())
}

pub(super) fn check_gatepost_command(context: &GateContext, output: &mut GateOutput, args: &[String]) -> Result<()> {
    let has_flag = |flag: &str| args.iter().any(|arg| arg == flag);
    let words: Vec<_> = args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-')).collect();
    let sets_key = words.len() > 2 || has_flag("--unset");
    match words.first().copied() {
        _ if has_flag("--help") || has_flag("-h") || has_flag("--dry-run") => {}
        Some(name @ ("config" | "init")) if name == "init" || (sets_key && !has_flag("--local")) => {
            let home_worktree = context.session.home_worktree.clone().unwrap_or_default();
            protected::request_approval(context, output, &home_worktree, &RepoPath::new(policy::FILE_NAME), "changes");
        }
        Some(name @ ("off" | "uninstall" | "allow-once" | "waive" | "config" | "undo"))
            if (name != "config" || sets_key)
                && (name != "undo" || has_flag("--drop"))
                && (name != "allow-once" || words.len() > 1) =>
        {
            output.add_finding(
                Severity::Deny,
                PendingFinding::for_command(
                    Rule::Switch.id(),
                    &format!("gatepost {name}"),
                    "this is for a person; ask them to run it in another terminal, outside this client",
                ),
            );
        }
        _ => {}
    }
    Ok(())
}
