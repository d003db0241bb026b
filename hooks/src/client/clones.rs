//! Finds the clones that an event concerns.

use std::collections::BTreeSet;

use gatepost_core::Result;
use gatepost_repo::location::Location;

use super::request::Request;
use crate::agent::HookResponse;

/// The clones with gatepost installed that contain the call's paths, the session's working directory or its start
/// directory. The response has an error for each of those paths whose repository cannot be located.
pub(super) fn find_clones(request: &Request) -> Result<(Vec<Location>, HookResponse)> {
    let (cwd, start) = (request.payload.cwd()?, request.payload.start_directory());
    let (mut clones, mut seen, mut response) = (Vec::<Location>::new(), BTreeSet::new(), HookResponse::default());
    // Files in one directory belong to one clone, unless one of them is itself a clone.
    let targets = request
        .list_affected_paths()
        .into_iter()
        .map(|candidate| if candidate.is_dir() { candidate } else { candidate.parent().unwrap_or(candidate) });
    let session_paths = [cwd.as_path()].into_iter().chain(start.as_deref());
    let paths = targets.map(|path| (path, true)).chain(session_paths.map(|path| (path, false)));
    for (path, is_target) in paths.filter(|&(path, _)| seen.insert(path)) {
        match Location::find_containing(path) {
            Ok(found) => clones
                .extend(found.filter(|found| clones.iter().all(|existing| existing.common_dir != found.common_dir))),
            Err(error) => {
                response.is_incomplete |= is_target;
                response.evaluation.unknown.push(error);
            }
        }
    }
    // A named path is only a hint, so one that cannot be located is no error.
    let named = request
        .named_paths
        .iter()
        .filter(|path| seen.insert(path))
        .filter_map(|it| Location::find_containing(it).ok()?);
    // A submodule's files are in the checkpoints of its superproject.
    let find_superproject = |inner: &Location| {
        let root =
            inner.root.as_ref().filter(|root| inner.git_dir == inner.common_dir && !inner.git_dir.starts_with(root))?;
        Location::find_containing(root.parent()?).ok()?.filter(|outer| inner.git_dir.starts_with(&outer.common_dir))
    };
    let candidates: Vec<_> = clones.iter().cloned().chain(named).collect();
    for found in candidates.into_iter().flat_map(|found| std::iter::successors(Some(found), find_superproject)) {
        clones.extend(clones.iter().all(|existing| existing.common_dir != found.common_dir).then_some(found));
    }
    clones.retain(|clone| clone.state().is_installed());
    Ok((clones, response))
}
