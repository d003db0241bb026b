//! The mount points of other processes, such as those in a client's sandbox.

use std::collections::HashSet;
use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::{files, paths};

/// The concatenated `mountinfo` files of the mount namespaces that this process may inspect. Empty without `/proc`.
pub(super) struct MountTables(Vec<u8>);

impl MountTables {
    pub fn read() -> Self {
        let mut namespaces = HashSet::new();
        let processes = Path::new("/proc").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let distinct = processes.filter(|it| it.join("ns/mnt").read_link().is_ok_and(|name| namespaces.insert(name)));
        Self(distinct.filter_map(|process| files::read_file(&process.join("mountinfo")).ok()?).flatten().collect())
    }

    /// Matches a suffix, because a sandbox builds its tree below a temporary root.
    pub fn has_mount_point(&self, absolute_path: &Path) -> bool {
        let mut field = paths::to_bytes(absolute_path).to_vec();
        for byte in *b"\\ \t\n" {
            field = field.replace([byte], format!("\\{byte:03o}"));
        }
        field.push(b' ');
        self.0.contains_str(field)
    }
}
