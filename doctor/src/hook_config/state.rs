//! Checks that the hooks can use this clone's state directory, which the self-tests never access.

use gatepost_clients::sandbox::Sandbox;
use gatepost_coord::holds::Holds;
use gatepost_coord::numbers::NumberAllocator;
use gatepost_coord::session_list::SessionList;
use gatepost_core::{Result, files, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::state::StateDirectory;

use crate::{CheckStatus, Row};

pub(super) fn check_state(repo: &Repo) -> Vec<Row> {
    let state = repo.state();
    let mut read_errors = SessionList::load_recorded(&state).read_errors;
    read_errors.extend(Holds::new(repo).list_corrupt_records().unwrap_or_else(|error| vec![error]));
    let records = read_errors.iter().map(|error| Row::unknown("records", error));
    let directory_row = match Sandbox::detect(repo.location()).filter(|_| files::is_write_protected(state.path())) {
        Some(Sandbox { name, .. }) => {
            Row::new("state folder", CheckStatus::Unknown, format!("is read-only in {name}; the hooks run outside it"))
        }
        None => Row::from_problems("state folder", find_unwritable_paths(&state), "can be written"),
    };
    [directory_row].into_iter().chain(records).collect()
}

fn find_unwritable_paths(state: &StateDirectory) -> Result<Vec<String>> {
    let directories = ["", "holds", "mutex", "sessions"]
        .map(|name| state.join(name))
        .into_iter()
        .filter(|directory| directory.exists());
    let locks = files::list_directory(&state.join("mutex"))?.into_iter().map(|name| state.join("mutex").join(name));
    let unwritable = directories
        .filter(|directory| !directory.is_dir() || !files::is_writable(directory))
        .chain(locks.filter(|lock| !files::is_writable(lock)));
    Ok(unwritable.map(|path| format!("the hooks cannot write to {}", text::format_path(&path))).collect())
}

/// The self-tests use their own sequence, so they cannot show that a real sequence's pattern matches any file.
pub(super) fn check_sequences(repo: &Repo, effective_policy: &EffectivePolicy) -> Vec<Row> {
    let rows = effective_policy.policy.sequences.iter().map(|(name, sequence)| {
        let check = format!("sequence {}", name.as_str());
        let head = repo.read_head(&repo.location().worktree_id());
        match head.and_then(|head| {
            NumberAllocator::new(repo, effective_policy, name, sequence).list_committed_files(head.commit)
        }) {
            Ok(files_by_number) if files_by_number.is_empty() => {
                Row::new(check, CheckStatus::NotApplicable, "no file at HEAD matches it")
            }
            Ok(files_by_number) => Row::new(
                check,
                CheckStatus::Proven,
                format!("finds {} at HEAD", text::format_count(files_by_number.len(), "number")),
            ),
            Err(error) => Row::unknown(check, &error),
        }
    });
    rows.collect()
}
