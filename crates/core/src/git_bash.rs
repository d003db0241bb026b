//! The installation directory of Git for Windows, and the POSIX paths that its bash translates.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::ByteSlice;

use crate::{paths, platform};

/// Returns the installation directory of the `git` on the `PATH`, without starting it. `None` except on Windows.
pub fn find_installation() -> Option<&'static Path> {
    static ROOT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        // It is `cmd/git.exe`, `bin/git.exe` or `mingw64/bin/git.exe`.
        let git = platform::find_program("git".as_ref())?;
        git.ancestors().skip(2).take(2).find(|root| root.join("usr/bin/sh.exe").is_file()).map(Path::to_owned)
    });
    if cfg!(windows) { ROOT.as_deref() } else { None }
}

/// The directories that Git Bash mounts, apart from the drives.
pub struct MountTable {
    pub temporary_directory: PathBuf,
    pub installation: Option<PathBuf>,
}

impl MountTable {
    /// `None` except on Windows.
    pub fn get_current() -> Option<&'static Self> {
        static TABLE: LazyLock<MountTable> = LazyLock::new(|| MountTable {
            temporary_directory: std::env::temp_dir(),
            installation: find_installation().map(Path::to_owned),
        });
        cfg!(windows).then(|| &*TABLE)
    }

    /// Translates `/c/x` to `C:/x`, and likewise `/tmp`, `/bin`, `/etc` and `/usr`. Any other `path` is unchanged.
    pub fn translate_path<'a>(&self, path: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(relative) = path.strip_prefix(b"/") else { return path.into() };
        let (first, rest) = relative.split_once_str("/").unwrap_or((relative, b""));
        let mount_target = match (first, &self.installation) {
            ([drive], _) if drive.is_ascii_alphabetic() => {
                return [&[drive.to_ascii_uppercase(), b':', b'/'], rest].concat().into();
            }
            (b"tmp", _) => self.temporary_directory.clone(),
            (b"bin", Some(root)) => root.join("usr/bin"),
            (b"etc" | b"usr", Some(root)) => root.join(paths::from_bytes(first)),
            _ => return path.into(),
        };
        let directory = paths::to_bytes(&mount_target).replace("\\", "/");
        [directory.strip_suffix(b"/").unwrap_or(&directory), &relative[first.len()..]].concat().into()
    }

    /// Translates an `argument` as Git Bash does when it starts a Windows program: a path, or the value of `--name=`.
    pub fn translate_argument(&self, argument: &[u8]) -> Vec<u8> {
        let value_start = argument.find_byte(b'=').filter(|_| argument.starts_with(b"-")).map_or(0, |index| index + 1);
        let (option, value) = argument.split_at(value_start);
        [option, &self.translate_path(value)].concat()
    }
}
