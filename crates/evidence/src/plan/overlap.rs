//! Finds independent steps that may write the same file, whether or not it exists yet.

use std::cell::OnceCell;
use std::collections::HashMap;

use gatepost_core::paths::RepoPath;

use super::glob_intersection::{ParsedGlob, as_bare_name};
use super::graph::DependencyGraph;
use super::{Finding, Kind, Plan, Status, Step};

pub(super) fn find_overlaps(plan: &Plan, graph: &DependencyGraph, tracked: &[RepoPath]) -> Vec<Finding> {
    let patterns = || plan.steps.iter().flat_map(|step| &step.allowed_writes.0);
    let mut paths_by_name: HashMap<_, _> =
        patterns().filter_map(as_bare_name).map(|name| (name.as_bytes(), Vec::new())).collect();
    for path in tracked {
        for part in path.components().skip(1) {
            paths_by_name.entry(part).and_modify(|paths| paths.push(path));
        }
    }
    let write_sets: Vec<_> = plan.steps.iter().map(|step| WriteSet::new(step, &paths_by_name)).collect();
    let mut findings = Vec::new();
    for (index, one) in write_sets.iter().enumerate() {
        for (_, other) in
            write_sets[..index].iter().enumerate().filter(|&(other, _)| graph.are_independent(index, other))
        {
            findings.extend(one.find_shared_path(other, tracked).map(|path| {
                let message = format!("both steps may write {path}, and neither depends on the other");
                Finding::new(one.step, Kind::Overlap, &other.step.id.0, (Status::Unverified, message))
            }));
        }
    }
    findings
}

struct WriteSet<'a> {
    step: &'a Step,
    globs: Vec<ParsedGlob<'a>>,
    /// The tracked files in subdirectories that its bare names match.
    files: Vec<&'a RepoPath>,
    /// The tracked files that it may write.
    tracked: OnceCell<Vec<RepoPath>>,
}

impl<'a> WriteSet<'a> {
    fn new(step: &'a Step, paths_by_name: &HashMap<&[u8], Vec<&'a RepoPath>>) -> Self {
        let patterns = || step.allowed_writes.0.iter().filter(|glob| !glob.source().starts_with('!'));
        let files = patterns().filter_map(as_bare_name).filter_map(|name| paths_by_name.get(name.as_bytes())).flatten();
        Self {
            step,
            globs: patterns().map(ParsedGlob::from_glob).collect(),
            files: files.copied().collect(),
            tracked: OnceCell::new(),
        }
    }

    fn find_shared_path(&self, other: &Self, tracked: &[RepoPath]) -> Option<RepoPath> {
        let is_shared =
            |path: &RepoPath| [self, other].iter().all(|write_set| write_set.step.allowed_writes.matches(path));
        let pairs = self.globs.iter().flat_map(|one| other.globs.iter().map(move |other| (one, other)));
        let mut has_rejected_candidate = false;
        let generated =
            pairs.filter_map(|(one, other)| one.find_common_path(other)).inspect(|_| has_rejected_candidate = true);
        let existing = self.files.iter().chain(&other.files).map(|&path| path.clone());
        if let Some(path) = generated.flat_map(list_variants).chain(existing).find(is_shared) {
            return Some(path);
        }
        // A `!` pattern has excluded the constructed paths, but may not exclude every file beside them.
        let own_files = has_rejected_candidate.then(|| {
            self.tracked
                .get_or_init(|| tracked.iter().filter(|path| self.step.allowed_writes.matches(path)).cloned().collect())
        })?;
        own_files.iter().find(|path| other.step.allowed_writes.matches(path)).cloned()
    }
}

/// Returns `path`, then `path` with one more directory inserted at each depth.
fn list_variants(path: RepoPath) -> Vec<RepoPath> {
    let parts: Vec<&[u8]> = path.as_bytes().split(|&byte| byte == b'/').collect();
    let deeper = (0..parts.len())
        .map(|depth| RepoPath::new([&parts[..depth], &[b"x".as_slice()], &parts[depth..]].concat().join(&b'/')));
    std::iter::once(path.clone()).chain(deeper).collect()
}
