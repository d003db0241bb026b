//! `gatepost install --all`.

use std::path::PathBuf;

use gatepost_console as console;
use gatepost_core::{Error, Result, VERSION, env, text};
use gatepost_installer::{KnownClone, UpgradeOutcome, upgrade_user_hooks};
use gatepost_repo::location::Location;
use gatepost_verdict::Exit;

use super::report_problems;

/// Prints one line per installation. A failure in one does not stop the others.
pub(super) fn upgrade_all_clones(search_directories: &[PathBuf], is_dry_run: bool) -> Result<Exit> {
    if let Some(path) = search_directories.iter().find(|path| !path.is_dir()) {
        return Err(Error::usage(format!("{} is not a directory", text::format_path(path))));
    }
    let to_absolute = |path: &PathBuf| Ok(env::current_dir()?.join(path));
    let search_directories = search_directories.iter().map(to_absolute).collect::<Result<Vec<_>>>()?;
    let current = Location::discover_current().ok().flatten();
    let (clones, mut errors) = KnownClone::list_all(current.as_ref(), &search_directories)?;
    if let Some(result) = upgrade_user_hooks(is_dry_run).transpose() {
        errors.extend(print_outcome("the user-level hooks", result));
    }
    for clone in &clones {
        errors.extend(print_outcome(&text::format_path(clone.directory()), clone.upgrade(is_dry_run)));
    }
    if clones.is_empty() {
        console::print_stdout("No installed clone was found. `--search DIRECTORY` looks outside your home directory.");
    }
    Ok(report_problems(&errors))
}

/// Returns the errors in `result`, prefixed with `name`.
fn print_outcome(name: &str, result: Result<UpgradeOutcome>) -> Vec<Error> {
    let print_row = |state: &str, detail: &str| console::print_stdout(format_args!("{state:<13} {name}{detail}"));
    let errors = match result {
        Ok(UpgradeOutcome::Installed { previous_version, journal, client_errors }) => {
            let older_version = previous_version.filter(|version| version.compare_with_running().is_lt());
            let state = match (journal.changes.is_empty() && older_version.is_none(), journal.is_dry_run) {
                _ if !client_errors.is_empty() => "incomplete",
                (true, _) => "up to date",
                (false, true) => "would upgrade",
                (false, false) => "upgraded",
            };
            print_row(state, &older_version.map(|version| format!(" ({version} to {VERSION})")).unwrap_or_default());
            if !journal.changes.is_empty() {
                journal.remarks.iter().for_each(|remark| console::print_stdout(format_args!("{:14}{remark}", "")));
            }
            client_errors
        }
        Ok(UpgradeOutcome::Newer(version)) => {
            print_row("kept", &format!(" (its {version} is newer than {VERSION})"));
            Vec::new()
        }
        Ok(UpgradeOutcome::Missing) => {
            print_row("missing", " (if it was moved and is not listed, run `gatepost install` there)");
            Vec::new()
        }
        Err(error) => {
            print_row("failed", "");
            vec![error]
        }
    };
    errors.into_iter().map(|error| error.with_context(name)).collect()
}
