//! Keeps a Python check to this checkout's modules.
//!
//! An editable install stores an absolute path in `site-packages`. One that points at the worktree of a temporary
//! checkout is redirected through `PYTHONPATH`, which takes precedence. Whether one that points elsewhere is used
//! depends on the command, so the check's imports are then observed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use bstr::ByteSlice;
use gatepost_core::paths::{self, RepoPath};
use gatepost_core::{Context, Result, env, files, text};
use tempfile::TempDir;

use super::{ForeignPath, RunCheckout};

const PROBE_SCRIPT: &str = include_str!("sitecustomize.py");
const MAX_LISTING_MIB: u64 = 256;

pub(in crate::run) struct PythonImports<'a> {
    checkout: &'a RunCheckout<'a>,
    redirected_directories: Vec<PathBuf>,
    foreign_sources: Vec<ForeignSource>,
    /// Holds the probe and its files, if there is a foreign source.
    probe_directory: Option<TempDir>,
}

/// A directory in another checkout that Python may import from.
struct ForeignSource {
    directory: PathBuf,
    target: ForeignPath,
    /// What adds it to the imports, and how to change that.
    cause: String,
    repair: &'static str,
}

impl<'a> PythonImports<'a> {
    pub fn prepare(checkout: &'a RunCheckout<'a>) -> Result<Self> {
        let mut imports =
            Self { checkout, redirected_directories: Vec::new(), foreign_sources: Vec::new(), probe_directory: None };
        if !checkout.covers_file_within(&RepoPath::default(), ".py") {
            return Ok(imports);
        }
        for directory in list_inherited_directories() {
            imports.add_source(directory, true, "PYTHONPATH".to_owned(), "remove that directory from PYTHONPATH");
        }
        for install in checkout.list_editable_installs()? {
            let cause = format!("the editable install {}", text::format_path(&install.record_file));
            let repair = "create a virtual environment in this worktree, and run `pip install -e .` or `uv sync` in it";
            imports.add_source(install.directory, install.is_import_root, cause, repair);
        }
        if !imports.foreign_sources.is_empty() {
            let directory = tempfile::Builder::new().prefix("gatepost-imports-").tempdir();
            let directory = directory.context(|| "cannot create a temporary directory")?;
            let watched = imports
                .foreign_sources
                .iter()
                .flat_map(|source| [source.directory.clone(), paths::resolve_path(&source.directory)]);
            files::replace_file(
                &directory.path().join("directories"),
                &bstr::join("\0", watched.map(|path| paths::to_bytes(&path).to_vec())),
            )?;
            files::replace_file(&directory.path().join("sitecustomize.py"), PROBE_SCRIPT.as_bytes())?;
            imports.probe_directory = Some(directory);
        }
        Ok(imports)
    }

    fn add_source(&mut self, directory: PathBuf, is_import_root: bool, cause: String, repair: &'static str) {
        let Some(target) = self.checkout.find_foreign_path(&paths::resolve_path(&directory)) else { return };
        let is_redirected = self.checkout.origin.root.as_ref() == Some(&target.checkout_root);
        if is_redirected && is_import_root {
            self.redirected_directories.push(target.path.to_absolute(self.checkout.root));
        }
        self.foreign_sources.push(ForeignSource { directory, target, cause, repair });
    }

    /// Returns the `PYTHONPATH` for the check, or `None` to leave the variable as it is.
    pub fn build_python_path(&self) -> Result<Option<OsString>> {
        let Some(probe_directory) = &self.probe_directory else { return Ok(None) };
        let added = [probe_directory.path().to_owned()].into_iter().chain(self.redirected_directories.iter().cloned());
        let inherited = env::get_var("PYTHONPATH");
        let directories = added.chain(inherited.iter().flat_map(std::env::split_paths));
        std::env::join_paths(directories).map(Some).context(|| "cannot build PYTHONPATH for the check")
    }

    /// Fails if the finished check has imported a covered file from another checkout.
    pub fn check_imported_files(&self) -> Result<()> {
        let Some(probe_directory) = &self.probe_directory else { return Ok(()) };
        let Some(listing) = files::read_with_size_limit(&probe_directory.path().join("imports"), MAX_LISTING_MIB)?
        else {
            return self.check_unobserved_run();
        };
        for file in listing.split_str("\0").collect::<BTreeSet<_>>().into_iter().filter(|file| !file.is_empty()) {
            let file = paths::resolve_path(&paths::from_bytes(file));
            if let Some(imported) = self.checkout.find_foreign_path(&file)
                && self.checkout.covers_file_within(&imported.path, "")
                && let Some(source) =
                    self.foreign_sources.iter().find(|source| file.starts_with(paths::resolve_path(&source.directory)))
            {
                return Err(
                    imported.to_error(&format!("it imported {}, and {}", imported.path, source.cause), source.repair)
                );
            }
        }
        Ok(())
    }

    /// No interpreter has loaded the probe: none ran, or the command replaced or ignored `PYTHONPATH`.
    fn check_unobserved_run(&self) -> Result<()> {
        let (checkout, words) = (self.checkout, Vec::from_iter(self.checkout.list_command_words()));
        let mut programs = words.iter().filter_map(|word| word.rsplit('/').next());
        if !programs.any(|program| {
            program == "pytest" || program.trim_end_matches(|it: char| it == '.' || it.is_ascii_digit()) == "python"
        }) {
            return Ok(());
        }
        let command = checkout.definition.check.run.replace(['"', '\''], "").replace("$PWD", ".");
        let assigned = command
            .split_whitespace()
            .filter_map(|word| word.strip_prefix("PYTHONPATH="))
            .flat_map(|list| list.split(':'));
        let assigned: Vec<_> =
            assigned.map(|directory| paths::normalize_path(&checkout.root.join(directory))).collect();
        let is_used = |ForeignSource { target, .. }: &&ForeignSource| {
            let own_directory = target.path.to_absolute(checkout.root);
            target.is_in_same_clone
                && checkout.covers_file_within(&target.path, ".py")
                && !assigned.iter().any(|directory| directory.starts_with(&own_directory))
        };
        self.foreign_sources
            .iter()
            .find(is_used)
            .map_or(Ok(()), |source| Err(source.target.to_error(&source.cause, source.repair)))
    }
}

fn list_inherited_directories() -> Vec<PathBuf> {
    env::get_var("PYTHONPATH")
        .iter()
        .flat_map(std::env::split_paths)
        .filter(|directory| directory.is_absolute())
        .collect()
}
