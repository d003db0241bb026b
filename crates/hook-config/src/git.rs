//! The git hooks that gatepost uses, and the three routes by which git can be configured to run them.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Result, files, text};
use gatepost_repo::Repo;
use gatepost_repo::git::Git;
use gatepost_repo::location::Location;
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::build::Binary;
use crate::{layout, manager};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    PreCommit,
    PrepareCommitMsg,
    CommitMsg,
    PrePush,
}

impl Hook {
    pub const COMMIT_HOOKS: [Self; 3] = [Self::PreCommit, Self::PrepareCommitMsg, Self::CommitMsg];

    pub fn binary(self) -> Binary {
        if self == Self::PrePush { Binary::Push } else { Binary::Commit }
    }

    /// `prepare-commit-msg` also runs under `--no-verify` and in a rebase, so its failure could not be bypassed.
    pub fn fails_closed(self) -> bool {
        self != Self::PrepareCommitMsg
    }

    /// The section of git's config that holds this hook under [`Route::Config`].
    pub fn config_section(self) -> String {
        format!("hook.gatepost-{self}")
    }

    /// What the hook prints when the doctor probes it.
    pub fn format_probe_response(self, token: &str) -> String {
        format!("gatepost {self} answers probe {token}")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// Shims in git's default hooks directory. Existing hooks are kept next to them.
    InPlace,
    /// An included config file sets `core.hooksPath` to gatepost's directory, whose shims call the hooks that git would run.
    Forwarding,
    /// Hooks defined in git's config, from git 2.54. They run in addition to any hooks directory.
    Config,
}

impl Route {
    pub fn shim_directory(self, location: &Location) -> PathBuf {
        if self == Self::InPlace {
            get_default_hooks_directory(location)
        } else {
            get_gatepost_hooks_directory(&location.state())
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::InPlace => "shims in git's hooks directory",
            Self::Forwarding => "core.hooksPath, forwarding to the earlier hooks directory",
            Self::Config => "hooks in git's config",
        }
    }
}

pub fn get_default_hooks_directory(location: &Location) -> PathBuf {
    location.common_dir.join("hooks")
}

pub fn get_gatepost_hooks_directory(state: &StateDirectory) -> PathBuf {
    layout::find_program_directory(state).join("hooks")
}

pub const MIN_VERSION_FOR_CONFIG_HOOKS: (u32, u32) = (2, 54);

/// Git runs hooks in config before the others. This argument tells `pre-commit` so, since those may yet change the
/// index.
pub const OTHERS_FOLLOW_ARGUMENT: &str = "others-follow";

/// The suffix added to an existing hook's name when a shim replaces it.
pub const ORIGINAL_HOOK_SUFFIX: &str = ".before-gatepost";

/// Forwarded whether or not they exist yet, so that one added later runs.
pub const ALWAYS_FORWARDED: [&str; 11] = [
    "applypatch-msg",
    "post-applypatch",
    "post-checkout",
    "post-commit",
    "post-merge",
    "post-rewrite",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-merge-commit",
    "pre-rebase",
    "sendemail-validate",
];

/// Forwarded only if they exist: git calls these very often, or behaves differently merely because one exists.
pub const FORWARDED_IF_PRESENT: [&str; 12] = [
    "p4-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
    "p4-prepare-changelist",
    "post-index-change",
    "post-receive",
    "post-update",
    "pre-receive",
    "proc-receive",
    "push-to-checkout",
    "reference-transaction",
    "update",
];

/// Version 0.2.0 overwrote the clone's `core.hooksPath` and saved the user's value under this key.
pub const REPLACED_KEY: &str = "gatepost.replacedHooksPath";

/// Whether this value of `core.hooksPath` names a gatepost shim directory, at any path of the clone.
pub fn is_shim_directory(value: &[u8]) -> bool {
    paths::from_bytes(value).ends_with("gatepost/hooks")
}

/// The values of `core.hooksPath`. A worktree's own value is left to the doctor.
#[derive(Debug, Default)]
pub struct HooksPath {
    /// The value that git would use without gatepost.
    user_value: Option<Bytes>,
    /// Whether gatepost's value has the highest precedence.
    pub is_forwarding: bool,
    /// Whether the clone's config file itself has gatepost's value, as version 0.2.0 wrote it.
    pub is_overwritten: bool,
    /// The value of [`REPLACED_KEY`], if `is_overwritten`.
    pub replaced: Option<Bytes>,
}

impl HooksPath {
    pub fn read(location: &Location) -> Result<Self> {
        let listing = Git::for_location(location)
            .args(["config", "--show-scope", "-z", "--get-all", "core.hooksPath"])
            .run_query()?;
        let listing = listing.unwrap_or_default();
        let (mut hooks_path, mut fields) = (Self::default(), listing.split_str("\0"));
        while let (Some(scope), Some(value)) = (fields.next(), fields.next()) {
            if matches!(scope, b"local" | b"global" | b"system") {
                hooks_path.is_forwarding = is_shim_directory(value);
                if !hooks_path.is_forwarding {
                    hooks_path.user_value = Some(Bytes(value.into()));
                }
            }
        }
        let read_local =
            |key| Git::for_location(location).args(["config", "--local", "--no-includes", key]).run_query();
        hooks_path.is_overwritten =
            hooks_path.is_forwarding && read_local("core.hooksPath")?.is_some_and(|value| is_shim_directory(&value));
        if hooks_path.is_overwritten {
            hooks_path.replaced = read_local(REPLACED_KEY)?.map(|value| Bytes(value.into()));
        }
        Ok(hooks_path)
    }

    /// The directory that git would use without gatepost, if not its default. A relative one is in each worktree.
    pub fn resolve_original_directory(&self, location: &Location) -> Result<Option<PathBuf>> {
        let Some(value) = self.replaced.as_ref().or(self.user_value.as_ref()) else { return Ok(None) };
        // Let git expand `~` and `%(prefix)`.
        let setting = paths::from_bytes(&[b"gatepost.path=", value.0.as_slice()].concat());
        let expanded = Git::for_location(location)
            .arg("-c")
            .arg(setting)
            .args(["config", "--type=path", "gatepost.path"])
            .run_query()?;
        let directory = paths::from_bytes(&expanded.unwrap_or_default());
        Ok(Some(directory).filter(|directory| *directory != get_default_hooks_directory(location)))
    }
}

/// Lists the hooks to forward in addition to gatepost's four, given the directory that git used before.
pub fn list_forwarded_hooks(location: &Location, original_directory: Option<&Path>) -> Vec<&'static str> {
    let base_directory = location.root.as_ref().unwrap_or(&location.git_dir);
    let directory = original_directory.map_or_else(
        || get_default_hooks_directory(location),
        |original_directory| base_directory.join(original_directory),
    );
    ALWAYS_FORWARDED
        .into_iter()
        .chain(FORWARDED_IF_PRESENT.into_iter().filter(|name| directory.join(name).exists()))
        .collect()
}

/// Whether setting the git config `key` (section and name in lower case) can keep git from running gatepost's hooks.
pub fn can_disable_hooks(key: &str) -> bool {
    let is_event_toggle = |hook: &Hook| key == format!("hook.{hook}.enabled");
    ["core.hookspath", "core.*", "*"].contains(&key)
        || key.starts_with("hook.gatepost-")
        || key.starts_with("gatepost.")
        || Hook::VARIANTS.iter().any(is_event_toggle)
}

/// Whether git reads this config value as the boolean `false`.
pub fn is_false_value(value: &[u8]) -> bool {
    ["false", "no", "off", "0", ""].iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether git can run the hook or binary at `path`.
pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| files::is_executable(&file))
}

/// Why git would not reach one of `hooks` from `repo`'s worktree. It runs before each commit of an agent, so it starts
/// no program but `git version` under [`Route::Config`]; the doctor's check is the thorough one.
pub fn find_reachability_problem(repo: &Repo, route: Route, hooks: &[Hook]) -> Result<Option<String>> {
    let (location, expected_directory) = (repo.location(), route.shim_directory(repo.location()));
    let base_directory = location.root.as_ref().unwrap_or(&location.git_dir);
    let actual_directory = repo.get_config("core.hooksPath").map_or_else(
        || get_default_hooks_directory(location),
        |directory| base_directory.join(paths::from_bytes(&directory)),
    );
    if route != Route::Config
        && actual_directory != expected_directory
        && paths::resolve_path(&actual_directory) != paths::resolve_path(&expected_directory)
    {
        return Ok(Some(format!("it looks in {}", text::format_path(&actual_directory))));
    }
    if route == Route::Config && gatepost_repo::git::get_version(&location.git_dir)? < MIN_VERSION_FOR_CONFIG_HOOKS {
        return Ok(Some("this git is older than 2.54 and ignores hooks in config".to_owned()));
    }
    for &hook in hooks {
        let is_disabled =
            |key: String| repo.get_config(&format!("{key}.enabled")).is_some_and(|value| is_false_value(&value));
        let is_listed = repo
            .get_config(&format!("{}.event", hook.config_section()))
            .is_some_and(|event| event == hook.to_string().as_bytes());
        if route == Route::Config
            && (!is_listed || is_disabled(hook.config_section()) || is_disabled(format!("hook.{hook}")))
        {
            return Ok(Some(format!("its config no longer enables gatepost's {hook} hook")));
        }
        let shim = manager::find_shim(&expected_directory, hook);
        if !is_executable(&shim)
            || !is_executable(&expected_directory.join(hook.to_string()))
            || !is_executable(&hook.binary().installed_path(&location.state()))
            || !files::read_file(&shim)?.is_some_and(|script| crate::shim::is_gatepost_shim(&script))
        {
            return Ok(Some(format!("the {hook} hook is missing, replaced or not executable")));
        }
    }
    Ok(None)
}
