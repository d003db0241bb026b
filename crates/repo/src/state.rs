//! The state directory, `<git-common-dir>/gatepost`, which all worktrees of a clone share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use gatepost_core::files::{self, Lock};
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, record};

#[derive(Debug, Clone)]
pub struct StateDirectory {
    path: PathBuf,
}

/// The content of the `off` file. Only the file's existence matters, so that the shell shims can test it too.
#[derive(Serialize, Deserialize)]
struct DisabledMarker {
    since: Timestamp,
}

impl StateDirectory {
    pub fn from_common_dir(common_dir: &Path) -> Self {
        Self { path: common_dir.join("gatepost") }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    pub fn detected_defaults_path(&self) -> PathBuf {
        self.join("habits.json")
    }

    pub fn receipt_path(&self) -> PathBuf {
        self.join("receipt.json")
    }

    /// Whether this clone has a complete or partial installation. Either the receipt or the hook binaries suffice, so
    /// that deleting one of them does not disable the gates.
    pub fn is_installed(&self) -> bool {
        self.receipt_path().exists()
            || self.path.with_file_name("hooks").join("gatepost/bin").exists()
            || self.join("bin").exists()
    }

    /// Acquires the internal mutex `name`, with a 3 s timeout.
    pub fn acquire_lock(&self, name: &str) -> Result<Lock> {
        Lock::acquire(&self.join("mutex").join(name), Duration::from_secs(3))
    }

    /// Returns when the user disabled the gates, or `None` if they are enabled.
    pub fn get_disabled_time(&self) -> Option<Timestamp> {
        files::get_mtime(&self.join("off"))
    }

    pub fn disable_gates(&self) -> Result<()> {
        record::store_record(&self.join("off"), &DisabledMarker { since: Timestamp::now() })
    }

    pub fn enable_gates(&self) -> Result<()> {
        files::remove_file(&self.join("off"))
    }

    /// Records that git or a client called `hook`. No verdict depends on this, so errors are ignored.
    pub fn record_hook_call(&self, hook: &str) {
        let _ = files::touch_file(&self.join("called").join(hook));
    }

    pub fn get_last_call_time(&self, hook: &str) -> Option<Timestamp> {
        files::get_mtime(&self.join("called").join(hook))
    }
}
