//! Symbolic links into another checkout: workspace packages in `node_modules`, and borrowed directories.

use std::path::{Path, PathBuf};

use gatepost_core::paths;
use gatepost_core::{Result, files, record, text};
use gatepost_policy::InnerPath;
use serde::Deserialize;

use super::{ForeignPath, RunCheckout};

const PACKAGES_DIRECTORY: &str = "node_modules";
const MANIFEST_FILE: &str = "package.json";
/// A command that runs only these programs does not load `node_modules`.
const OTHER_TOOLCHAINS: [&str; 14] = [
    "cargo", "cd", "dotnet", "go", "gradle", "gradlew", "mvn", "mypy", "poetry", "pytest", "python", "python3", "ruff",
    "uv",
];

#[derive(Deserialize, PartialEq)]
struct Manifest {
    name: String,
}

impl RunCheckout<'_> {
    /// Fails if a link would make the check read covered files from another checkout.
    pub fn check_links(&self) -> Result<()> {
        self.check_borrowed_directories()?;
        let commands = self.definition.check.run.split(['&', '|', ';', '\n']);
        let mut programs = commands.filter_map(|command| command.split_whitespace().next()?.rsplit('/').next());
        if programs.all(|program| OTHER_TOOLCHAINS.contains(&program)) {
            Ok(())
        } else {
            self.check_workspace_packages()
        }
    }

    fn check_borrowed_directories(&self) -> Result<()> {
        let Some(origin_root) = &self.origin.root else { return Ok(()) };
        let repair = "replace the link with a directory of this worktree's own";
        for InnerPath(path) in &self.definition.check.borrow {
            let directory = path.to_absolute(origin_root);
            // Worktrees may share third-party packages. The project's own packages in these are checked separately.
            if !directory.is_dir() || directory.ends_with(PACKAGES_DIRECTORY) || directory.join("pyvenv.cfg").exists() {
                continue;
            }
            let find_other_worktree = |link: &Path| {
                let target = self.find_foreign_path(&paths::resolve_path(link));
                target.filter(|target| target.is_in_same_clone && target.checkout_root != *origin_root)
            };
            if let Some(target) = find_other_worktree(&directory) {
                return Err(target.to_error(&format!("the borrowed directory {path}"), repair));
            }
            for link in list_links(&directory, |_| true)? {
                if let Some(target) =
                    find_other_worktree(&link).filter(|target| self.covers_file_within(&target.path, ""))
                {
                    return Err(target.to_error(&format!("the borrowed link {}", text::format_path(&link)), repair));
                }
            }
        }
        Ok(())
    }

    fn check_workspace_packages(&self) -> Result<()> {
        let manifests = self.files.iter().filter(|file| file.file_name() == MANIFEST_FILE.as_bytes());
        let inner_directories: Vec<_> =
            manifests.map(|file| file.to_absolute(self.root).with_file_name(PACKAGES_DIRECTORY)).collect();
        // Node.js also searches each parent directory, which for a nested worktree includes the primary.
        let outer_directories = self.root.ancestors().skip(1).map(|directory| directory.join(PACKAGES_DIRECTORY));
        for directory in
            inner_directories.iter().cloned().chain(outer_directories.filter(|_| !inner_directories.is_empty()))
        {
            for link in list_links(&directory, |name| name.starts_with(b"@"))? {
                let is_shadowed = !directory.starts_with(self.root)
                    && link
                        .strip_prefix(&directory)
                        .is_ok_and(|name| inner_directories.iter().any(|inner| inner.join(name).exists()));
                if let Some(target) = self.find_foreign_package(&link).filter(|_| !is_shadowed) {
                    let repair =
                        "install this worktree's own node_modules, for example with `npm install` or `pnpm install`";
                    return Err(target.to_error(&format!("the workspace link {}", text::format_path(&link)), repair));
                }
            }
        }
        Ok(())
    }

    /// Returns the target of `link` if it is another checkout's copy of a package that the check covers.
    fn find_foreign_package(&self, link: &Path) -> Option<ForeignPath> {
        let target =
            Some(paths::resolve_path(link)).filter(|target| !target.iter().any(|name| name == PACKAGES_DIRECTORY))?;
        let foreign = self.find_foreign_path(&target)?;
        let is_same_package = read_manifest(&foreign.path.to_absolute(self.root))? == read_manifest(&target)?;
        (is_same_package && self.covers_file_within(&foreign.path, "")).then_some(foreign)
    }
}

fn read_manifest(package_directory: &Path) -> Option<Manifest> {
    record::parse_json(&files::read_file(&package_directory.join(MANIFEST_FILE)).ok()??).ok()
}

/// Lists the symbolic links in `directory`, and in those of its subdirectories whose name `should_descend` accepts.
fn list_links(directory: &Path, should_descend: fn(&[u8]) -> bool) -> Result<Vec<PathBuf>> {
    let mut links = Vec::new();
    for name in files::list_directory(directory)? {
        let entry = directory.join(&name);
        if should_descend(name.as_encoded_bytes()) && entry.is_dir() {
            links.extend(list_links(&entry, |_| false)?);
        }
        links.extend(entry.is_symlink().then_some(entry));
    }
    Ok(links)
}
