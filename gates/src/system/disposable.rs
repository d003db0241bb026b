//! The locations outside a clone whose content is temporary or can be regenerated.

use std::path::{Path, PathBuf};

use gatepost_core::{env, paths};
use gatepost_policy::is_known_cache;

/// Everything inside these is disposable.
const SYSTEM_DIRECTORIES: &str = "/tmp /var/tmp /private/tmp /private/var/tmp /private/var/folders /dev/shm /run /sys \
                                  /var/cache /var/lib/apt/lists";
const DIRECTORY_VARIABLES: [&str; 5] = ["TMPDIR", "TEMP", "TMP", "XDG_RUNTIME_DIR", "XDG_CACHE_HOME"];
/// Relative to the home directory: package stores, and the working notes of agent clients.
const HOME_DIRECTORIES: &str = ".cargo/git .cargo/registry .ivy2 .local/share/pnpm/store .local/share/virtualenvs \
                                .m2/repository .node-gyp .npm .nuget/packages .pnpm-store .pub-cache .virtualenvs \
                                Library/Developer/Xcode/DerivedData go/pkg .claude/plans .claude/todos";
const DIRECTORY_NAMES: [&str; 7] = [".cache", ".tmp", "Caches", "Temp", "npm-cache", "temp", "tmp"];
const FILE_SUFFIXES: [&str; 6] = [".DS_Store", ".log", ".pid", ".pyc", ".swp", ".tmp"];

pub(super) struct DisposableLocations {
    pub home: Option<PathBuf>,
    directories: Vec<PathBuf>,
}

impl DisposableLocations {
    pub fn from_environment() -> Self {
        let configured = DIRECTORY_VARIABLES.into_iter().filter_map(env::get_path).filter(|it| it.parent().is_some());
        let configured = configured.map(|directory| paths::resolve_path(&directory));
        Self {
            home: env::home_dir().map(|home| paths::resolve_path(&home)),
            directories: SYSTEM_DIRECTORIES.split_ascii_whitespace().map(PathBuf::from).chain(configured).collect(),
        }
    }

    /// Whether nothing at or below the resolved `path` needs to be kept.
    pub fn contains(&self, path: &Path) -> bool {
        if self.home.as_ref().is_some_and(|home| home.starts_with(path)) {
            return false;
        }
        let home = self.home.as_deref().filter(|home| path.starts_with(home));
        // A home directory that is inside a temporary directory is still a home directory.
        let encloses_path = |directory: &PathBuf| {
            path != directory && path.starts_with(directory) && home.is_none_or(|home| directory.starts_with(home))
        };
        let is_below_root =
            |ancestor: &&Path| Some(*ancestor) != home && ancestor.parent().and_then(Path::parent).is_some();
        self.directories.iter().any(encloses_path)
            || home.and_then(|home| path.strip_prefix(home).ok()).is_some_and(is_disposable_in_home)
            || (has_disposable_suffix(path) && !path.is_dir())
            || path.ancestors().take_while(is_below_root).any(is_disposable_directory)
    }
}

fn is_disposable_in_home(relative: &Path) -> bool {
    let has_component = |name: &str| relative.iter().any(|component| component == name);
    HOME_DIRECTORIES.split_ascii_whitespace().any(|directory| relative.starts_with(directory))
        || (paths::to_bytes(relative).starts_with(b".") && has_component("cache"))
        || (relative.starts_with(".claude/projects") && has_component("memory") && relative.extension().is_some())
}

pub(super) fn is_disposable_directory(directory: &Path) -> bool {
    DIRECTORY_NAMES.iter().any(|name| directory.ends_with(name))
        || is_known_cache(directory)
        || directory.join("pyvenv.cfg").is_file()
}

pub(super) fn has_disposable_suffix(file: &Path) -> bool {
    FILE_SUFFIXES.iter().any(|suffix| paths::to_bytes(file).ends_with(suffix.as_bytes()))
}
