//! Finds the editable installs of the Python environments that a check may use.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use gatepost_core::paths;
use gatepost_core::{Result, env, files, platform, record};
use gatepost_policy::InnerPath;
use serde::Deserialize;

use super::RunCheckout;

const SITE_DIRECTORIES_SCRIPT: &str =
    "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')";

pub(super) struct EditableInstall {
    /// The file in `site-packages` that records it.
    pub record_file: PathBuf,
    /// As it is recorded, which is how Python spells the paths of its modules.
    pub directory: PathBuf,
    /// `directory` contains the packages themselves. Otherwise it is the project's directory.
    pub is_import_root: bool,
}

#[derive(Deserialize)]
struct DirectUrl {
    url: String,
    dir_info: DirectoryInfo,
}

#[derive(Deserialize)]
struct DirectoryInfo {
    editable: bool,
}

impl RunCheckout<'_> {
    pub(super) fn list_editable_installs(&self) -> Result<Vec<EditableInstall>> {
        let mut installs = Vec::new();
        for site_packages in self.list_site_directories()? {
            for name in files::list_directory(&site_packages)? {
                installs.extend(read_installs(&site_packages, &name.to_string_lossy())?);
            }
        }
        installs.sort_by_key(|install| !install.is_import_root);
        Ok(installs)
    }

    /// The `site-packages` of the default interpreter, and of each environment that is active, borrowed, at the top of
    /// the checkout, or named in the command.
    fn list_site_directories(&self) -> Result<BTreeSet<PathBuf>> {
        let borrowed = self.definition.check.borrow.iter().map(|InnerPath(path)| path.to_absolute(self.root));
        let named = self.list_command_words().filter(|word| word.contains('/'));
        let named = named.filter_map(|word| Some(self.root.join(word).parent()?.parent()?.to_owned()));
        let top_level = files::list_directory(self.root)?.into_iter().map(|name| self.root.join(name));
        let virtual_environments = named.chain(top_level).filter(|directory| directory.join("pyvenv.cfg").exists());
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(env::get_path);
        let mut directories = self.query_site_directories();
        for environment in borrowed.chain(virtual_environments).chain(active) {
            let library = environment.join("lib");
            let versioned = files::list_directory(&library)?.into_iter().map(|version| library.join(version));
            directories.extend(versioned.chain([environment.join("Lib")]).map(|parent| parent.join("site-packages")));
        }
        Ok(directories.iter().map(|directory| paths::resolve_path(directory)).collect())
    }

    /// Asks the interpreter on `PATH`, which may be a version manager's shim. Empty if there is none that works.
    fn query_site_directories(&self) -> Vec<PathBuf> {
        let interpreter = ["python3", "python"].into_iter().find_map(|name| platform::find_program(name.as_ref()));
        let output = interpreter.and_then(|interpreter| {
            Command::new(interpreter)
                .args(["-c", SITE_DIRECTORIES_SCRIPT])
                .current_dir(self.root)
                .stdin(Stdio::null())
                .output()
                .ok()
        });
        output.iter().flat_map(|output| output.stdout.lines()).map(paths::from_bytes).collect()
    }
}

/// Reads the entry `name` of `site_packages`, if it is of a kind that records editable installs.
fn read_installs(site_packages: &Path, name: &str) -> Result<Vec<EditableInstall>> {
    let (is_metadata, entry) = (name.ends_with(".dist-info"), site_packages.join(name));
    let parse: fn(&str) -> Vec<String> = if is_metadata {
        |content| Vec::from_iter(parse_direct_url(content))
    } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
        parse_finder_module
    } else if name.ends_with(".egg-link") {
        |content| content.lines().take(1).map(str::to_owned).collect()
    } else if name.ends_with(".pth") {
        |content| {
            content
                .lines()
                .filter(|line| !line.starts_with('#') && !line.starts_with("import "))
                .map(str::to_owned)
                .collect()
        }
    } else {
        return Ok(Vec::new());
    };
    let record_file = if is_metadata { entry.join("direct_url.json") } else { entry };
    let recorded = parse(&files::read_file(&record_file)?.unwrap_or_default().to_str_lossy());
    let directories = recorded.iter().map(|directory| paths::normalize_path(&site_packages.join(directory.trim())));
    let installs = directories.filter(|directory| !directory.starts_with(site_packages));
    Ok(installs
        .map(|directory| EditableInstall { record_file: record_file.clone(), directory, is_import_root: !is_metadata })
        .collect())
}

/// The values of the dictionary `MAPPING` in a finder module of setuptools are the paths of packages.
fn parse_finder_module(content: &str) -> Vec<String> {
    let packages =
        content.lines().filter(|line| line.starts_with("MAPPING")).flat_map(|line| line.split('\'').skip(3).step_by(4));
    packages.filter_map(|package| Some(Path::new(package).parent()?.to_str()?.to_owned())).collect()
}

fn parse_direct_url(content: &str) -> Option<String> {
    let DirectUrl { url, dir_info } = record::parse_json(content.as_bytes()).ok()?;
    let path = url.strip_prefix(if cfg!(windows) { "file:///" } else { "file://" }).filter(|_| dir_info.editable)?;
    Some(percent_encoding::percent_decode_str(path).decode_utf8().ok()?.into_owned())
}
