//! Queries git for each worktree's hooks directory, and probes the shims in it.

use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use gatepost_core::{Result, env, paths, text};
use gatepost_hook_config::git::{self, Hook, HooksPath, Route};
use gatepost_hook_config::receipt::Receipt;
use gatepost_hook_config::{manager, shim};
use gatepost_repo::Repo;
use gatepost_repo::git::{Git, clear_git_environment, get_version, run_with_input};
use gatepost_repo::location::Location;
use strum::VariantArray;

use super::REPAIR_HINT;
use crate::{CheckStatus, DiagnosticLevel, Row};

pub(super) fn check_git_hooks(repo: &Repo, receipt: &Receipt, level: DiagnosticLevel, may_probe: bool) -> Vec<Row> {
    let location = repo.location();
    let worktrees = match repo.worktrees() {
        Ok(worktrees) => worktrees,
        Err(error) => return vec![Row::unknown("git hooks", &error)],
    };
    let should_check = |worktree: &&gatepost_repo::location::Worktree| {
        level != DiagnosticLevel::Quick
            || worktree.git_dir == location.git_dir
            || worktree.git_dir.join("config.worktree").exists()
    };
    let mut targets: Vec<_> = worktrees
        .iter()
        .filter(should_check)
        .map(|worktree| (worktree.id.to_string(), worktree.root.as_path()))
        .collect();
    if targets.is_empty() {
        targets.push(("the bare repository".to_owned(), &location.common_dir));
    }
    let mut rows = gatepost_core::parallel::map_expensive_items(&targets, &(), |(), (name, directory)| {
        let check = format!("git in {name}");
        if !directory.exists() {
            return Row::new(
                check,
                CheckStatus::NotApplicable,
                format!("{} does not exist", text::format_path(directory)),
            );
        }
        let row = Row::from_problems(
            &check,
            find_problems(location, receipt.route, directory, may_probe),
            "reaches gatepost's hooks, and they respond",
        );
        if row.state == CheckStatus::Proven && !may_probe {
            return Row::new(
                check,
                CheckStatus::Broken,
                "uses the expected directory, but a shim or binary is corrupt",
            );
        }
        row
    });
    if receipt.route == Route::Forwarding {
        rows.push(Row::from_problems("earlier hooks", find_forwarding_problems(location, receipt), "are forwarded to"));
    }
    rows
}

fn find_problems(clone: &Location, route: Route, directory: &Path, may_probe: bool) -> Result<Vec<String>> {
    if !Location::find_containing(&paths::resolve_path(directory))
        .is_ok_and(|location| location.is_some_and(|location| location.common_dir == clone.common_dir))
    {
        return Ok(vec![format!(
            "{} is not linked to this clone; run `git worktree repair`",
            text::format_path(directory)
        )]);
    }
    let problems = if route == Route::Config {
        find_config_problems(directory)?
    } else {
        Vec::from_iter(find_hooks_path_problem(clone, route, directory)?)
    };
    if !problems.is_empty() || !may_probe {
        return Ok(problems);
    }
    Hook::VARIANTS.iter().filter_map(|&hook| probe_shim(clone, route, hook, directory).transpose()).collect()
}

fn find_hooks_path_problem(clone: &Location, route: Route, directory: &Path) -> Result<Option<String>> {
    let hooks_path =
        Git::in_directory(directory).args(["rev-parse", "--git-path", "hooks"]).run_query()?.unwrap_or_default();
    let (actual, expected) =
        (paths::resolve_path(&directory.join(paths::from_bytes(&hooks_path))), route.shim_directory(clone));
    if actual == paths::resolve_path(&expected) {
        return Ok(None);
    }
    let setting = Git::in_directory(directory).args(["config", "--show-scope", "core.hooksPath"]).run_query()?;
    let cause = match setting.as_ref().and_then(|line| line.split_once_str("\t")) {
        None => format!("core.hooksPath was unset; {REPAIR_HINT}"),
        Some((b"worktree", _)) => {
            format!(
                "core.hooksPath is set for this worktree; run `git -C {} config --worktree --unset core.hooksPath`",
                text::quote_shell_path(directory)
            )
        }
        Some((b"command", _)) => "core.hooksPath is set by the environment".to_owned(),
        Some(_) if actual == paths::resolve_path(&Route::Forwarding.shim_directory(clone)) => {
            format!("husky was added after the installation, so only the fallback hooks run; {REPAIR_HINT}")
        }
        Some(_) if actual.ends_with("gatepost/hooks") => {
            format!("core.hooksPath is from before the clone was moved or copied; {REPAIR_HINT}")
        }
        Some((scope, _)) => {
            format!(
                "core.hooksPath in the {} config has displaced gatepost's hooks; {REPAIR_HINT}",
                text::escape_to_ascii(scope)
            )
        }
    };
    Ok(Some(format!("git looks in {}: {cause}", text::format_path(&actual))))
}

fn find_config_problems(directory: &Path) -> Result<Vec<String>> {
    if get_version(directory)? < git::MIN_VERSION_FOR_CONFIG_HOOKS {
        return Ok(vec![format!("this git is older than 2.54 and ignores hooks in config; {REPAIR_HINT}")]);
    }
    let listing = Git::in_directory(directory)
        .args(["config", "-z", "--get-regexp", r"^hook\."])
        .run_query()?
        .unwrap_or_default();
    let settings: Vec<_> = listing.split_str("\0").filter_map(|entry| entry.split_once_str("\n")).collect();
    let last_value = |key: String| settings.iter().rfind(|(name, _)| *name == key.as_bytes()).map(|(_, value)| *value);
    let mut problems = Vec::new();
    for &hook in Hook::VARIANTS {
        let section = hook.config_section();
        let is_disabled = |key: &String| last_value(key.clone()).is_some_and(git::is_false_value);
        if let Some(key) = [format!("{section}.enabled"), format!("hook.{hook}.enabled")].into_iter().find(is_disabled)
        {
            problems.push(format!("{key} is false in git's config"));
        } else if last_value(format!("{section}.event")) != Some(hook.to_string().as_bytes()) {
            problems.push(format!("{section}.event is missing or changed; {REPAIR_HINT}"));
        } else if last_value(format!("{section}.command")) != Some(shim::build_config_command(hook).as_bytes()) {
            problems.push(format!("{section}.command was changed; {REPAIR_HINT}"));
        }
    }
    Ok(problems)
}

/// Runs one shim as git would. The shim responds to a probe before it chains or logs.
fn probe_shim(clone: &Location, route: Route, hook: Hook, directory: &Path) -> Result<Option<String>> {
    // A hook manager's script may be what calls the shim.
    let entry_point = route.shim_directory(clone).join(hook.to_string());
    if !git::is_executable(&entry_point) {
        return Ok(Some(format!("{} is not executable", text::format_path(&entry_point))));
    }
    let token = std::process::id().to_string();
    let script = match route {
        Route::Config => shim::build_config_command(hook),
        _ => format!("exec {}", text::quote_shell_path(&manager::find_shim(&route.shim_directory(clone), hook))),
    };
    let output = run_with_input(
        clear_git_environment(Command::new(gatepost_core::platform::get_shell_path()).args(["-c", &script]))
            .current_dir(directory)
            .env(env::PROBE, &token),
        b"",
    )?;
    let stderr = text::escape_and_truncate(output.stderr.trim(), 200);
    Ok((output.stdout.trim() != hook.format_probe_response(&token).as_bytes())
        .then(|| format!("{hook} did not respond to its probe ({}): {stderr}", output.status)))
}

/// With `Route::Forwarding`, the user's hooks run only if gatepost forwards to them.
fn find_forwarding_problems(location: &Location, receipt: &Receipt) -> Result<Vec<String>> {
    let hooks_path = HooksPath::read(location)?;
    if !hooks_path.is_forwarding {
        return Ok(Vec::new());
    }
    let original_directory = hooks_path.resolve_original_directory(location)?;
    let unforwarded = git::list_forwarded_hooks(location, original_directory.as_deref())
        .into_iter()
        .filter(|name| !receipt.shims.contains_key(*name));
    Ok(unforwarded.map(|name| format!("your {name} hook is not forwarded to; {REPAIR_HINT}")).collect())
}
