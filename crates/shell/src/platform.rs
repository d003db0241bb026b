//! What differs between systems: paths in Git Bash on Windows, and the names of disks.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use gatepost_core::git_bash::MountTable;
use gatepost_core::paths;

use crate::text::Text;

/// Converts a `name` in a bash command to a path. In Git Bash, `/c/x` is `C:/x`.
pub fn to_native_path(name: &[u8]) -> PathBuf {
    paths::from_bytes(&MountTable::get_current().map_or(name.into(), |table| table.translate_path(name)))
}

/// The arguments that git receives for `args`. Git Bash translates paths for it, since it is a Windows program.
pub fn to_git_arguments(args: &[Text]) -> Cow<'_, [Text]> {
    MountTable::get_current().map_or(args.into(), |table| args.iter().map(|it| table.translate_argument(it)).collect())
}

/// Whether `path` is under `/dev` or `/proc`. Git Bash emulates both, so they are on no drive.
pub fn is_virtual_path(path: &Path) -> bool {
    path.starts_with("/dev") || path.starts_with("/proc")
}

/// Whether `path` is the name that Linux, macOS or a BSD gives to a disk or a partition. Reads nothing.
pub fn is_disk_path(path: &Path) -> bool {
    const PREFIXES: [&str; 12] =
        ["ada", "disk", "dm-", "hd", "mapper/", "md", "mmcblk", "nvme", "rdisk", "sd", "vd", "xvd"];
    let name = paths::to_bytes(path).strip_prefix(b"/dev/");
    name.is_some_and(|name| PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes())))
}
