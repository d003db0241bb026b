//! The git config files that set `core.hooksPath` under [`Route::Forwarding`](crate::git::Route::Forwarding).
//!
//! The clone's config includes them at its end, so they override the user's `core.hooksPath` without changing it, even
//! if a hook manager sets it again. An absolute value is in a file that is included by its absolute path: git skips a
//! missing file, so the value applies only where it is valid. `includeIf` is not an option, because Claude Code refuses
//! to create a worktree in a repository that uses it.

use std::path::{Path, PathBuf};

use gatepost_core::{paths, text};

pub const INCLUDE_KEY: &str = "include.path";
/// The subdirectory of the program directory that holds the files.
pub const CONFIG_DIRECTORY: &str = "config";

/// When git reads the files that the clone's config includes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub enum IncludeCondition {
    Always,
    /// The path leads through `.husky/_` of the primary checkout, so git finds no file until husky has created that
    /// directory. Windows removes `..` from a path before it looks for the file, so this does not work there.
    HuskyInstalled,
}

impl IncludeCondition {
    /// Matches the value of [`INCLUDE_KEY`] that gatepost adds to the clone's config.
    pub fn value_pattern(self) -> &'static str {
        match self {
            Self::Always => "^(hooks/)?gatepost/config/main$",
            Self::HuskyInstalled => "/[.]husky/_/.*gatepost/config/main$",
        }
    }

    /// The path from the common directory back to itself.
    fn path_prefix(self) -> &'static str {
        match self {
            Self::Always => "",
            Self::HuskyInstalled => "../.husky/_/../../.git/",
        }
    }
}

/// Part of the `post-checkout` shim, which is in `$directory`. If `git worktree add` ran at a path of the clone where
/// `gatepost install` has not, it adds the absolute entries of [`list_entries`].
pub(crate) const REGISTER_PATH_SCRIPT: &str = r#"if [ -f .git ] && [ ! -d "$(git config core.hooksPath)" ]; then
    file=${directory%/*}/config/absolute-$(printf %s "$directory" | git hash-object --stdin)
    git config --file "$file" core.hooksPath "$directory" && git config --file "${file%/*}/main" --add include.path "$file"
fi"#;

pub struct ConfigEntry {
    pub file: PathBuf,
    pub key: &'static str,
    pub value: PathBuf,
}

/// The entries to add, in order. The last one includes the others in the clone's config.
pub fn list_entries(common_dir: &Path, program_directory: &Path, condition: IncludeCondition) -> Vec<ConfigEntry> {
    let relative_directory = if program_directory.parent() == Some(common_dir) { "gatepost" } else { "hooks/gatepost" };
    let config_directory = program_directory.join(CONFIG_DIRECTORY);
    let main_file = config_directory.join("main");
    let absolute_file =
        config_directory.join(format!("absolute-{}", text::compute_short_hash(paths::to_bytes(common_dir))));
    // Valid in the primary worktree at any path, but not in a linked one, where `.git` is a file.
    let relative_entry = common_dir.ends_with(".git").then(|| ConfigEntry {
        file: main_file.clone(),
        key: "core.hooksPath",
        value: format!(".git/{relative_directory}/hooks").into(),
    });
    let other_entries = [
        ConfigEntry { file: absolute_file.clone(), key: "core.hooksPath", value: program_directory.join("hooks") },
        ConfigEntry { file: main_file, key: INCLUDE_KEY, value: absolute_file },
        ConfigEntry {
            file: common_dir.join("config"),
            key: INCLUDE_KEY,
            value: format!("{}{relative_directory}/{CONFIG_DIRECTORY}/main", condition.path_prefix()).into(),
        },
    ];
    relative_entry.into_iter().chain(other_entries).collect()
}
