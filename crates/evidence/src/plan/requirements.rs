//! Validates that a step's checks will exist and that its outputs can be produced.

use std::collections::BTreeSet;

use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, files};
use gatepost_policy::{self as policy, EffectivePolicy, InnerPath};
use gatepost_repo::ObjectId;
use gatepost_repo::Repo;
use serde_json::Value;

use super::Status::{self, Blocked, Pass, Unverified};
use super::Step;

const MANIFEST: &str = "package.json";

pub(super) struct RequirementChecker<'a> {
    repo: &'a Repo,
    effective_policy: &'a EffectivePolicy,
    head: Option<ObjectId>,
    /// The names defined at HEAD, or the parse error.
    scripts: Result<BTreeSet<String>>,
    checks: Result<BTreeSet<String>>,
}

impl<'a> RequirementChecker<'a> {
    pub fn at_head(repo: &'a Repo, effective_policy: &'a EffectivePolicy) -> Result<Self> {
        let head = repo.read_head(&repo.location().worktree_id())?.commit;
        let read_names = |file: &str, key: &str, is_usable: fn(&Value) -> bool| -> Result<Result<BTreeSet<String>>> {
            let Some(blob) = repo.find_file_blob(head, &RepoPath::new(file))? else { return Ok(Ok(BTreeSet::new())) };
            Ok(policy::parse_json(file, &repo.read_blob(blob)?).map(|keys| {
                let entries = keys[key].as_object().into_iter().flatten();
                entries.filter(|(_, value)| is_usable(value)).map(|(name, _)| name.clone()).collect()
            }))
        };
        let scripts = read_names(MANIFEST, "scripts", Value::is_string)?;
        Ok(Self {
            repo,
            effective_policy,
            head,
            scripts,
            checks: read_names(policy::FILE_NAME, "checks", Value::is_object)?,
        })
    }

    pub fn validate_check(&self, check: &str, step: &Step, dependencies: &[&Step]) -> (Status, String) {
        let Some(script) = parse_npm_script(check) else {
            return if self.checks.as_ref().is_ok_and(|checks| checks.contains(check)) {
                (Pass, "the policy at HEAD has this check".to_owned())
            } else if self.effective_policy.policy.checks.contains_key(check) {
                (Unverified, "the effective policy has this check, but the one at HEAD does not".to_owned())
            } else {
                (Unverified, "neither `npm run NAME` nor a check of the policy".to_owned())
            };
        };
        let problem = match &self.scripts {
            Ok(scripts) if scripts.contains(script) => return (Pass, format!("{MANIFEST} at HEAD has this script")),
            Ok(_) => format!("HEAD has no such script in {MANIFEST}"),
            Err(error) => format!("HEAD has no readable scripts ({error})"),
        };
        let manifest = RepoPath::new(MANIFEST);
        match [step].iter().chain(dependencies).find(|step| step.allowed_writes.matches(&manifest)) {
            Some(writer) => (Unverified, format!("{problem}, but step {} may write it", writer.id)),
            None => (Blocked, format!("{problem}, and neither this step nor one that it depends on may write it")),
        }
    }

    pub fn validate_output(&self, output: &str, step: &Step, dependencies: &[&Step]) -> Result<(Status, String)> {
        let Some(path_text) = output.strip_prefix("path:") else {
            return Ok((Unverified, "prose, which cannot be checked automatically".to_owned()));
        };
        let Some(InnerPath(path)) = InnerPath::parse(path_text.trim()) else {
            return Ok((Blocked, "not a path below the repository's root".to_owned()));
        };
        // Writing a file inside a directory creates the directory.
        let may_write = |Step { allowed_writes, .. }: &Step| {
            allowed_writes.matches(&path)
                || (path_text.ends_with('/') && allowed_writes.matches(&path.join(b"x")))
                || allowed_writes.generate_sample_paths().iter().any(|sample| sample.is_within(&path))
        };
        let is_same = |other: &String| {
            let other = other.strip_prefix("path:").and_then(|path_text| InnerPath::parse(path_text.trim()));
            other.is_some_and(|other| other.0 == path)
        };
        let root = self.repo.location().root.as_ref();
        Ok(if may_write(step) {
            (Pass, "this step may write it".to_owned())
        } else if self.repo.has_path(self.head, &path)? {
            (Pass, "it exists at HEAD".to_owned())
        } else if root.is_some_and(|root| matches!(files::get_metadata(&path.to_absolute(root)), Ok(Some(_)))) {
            (Pass, "it exists in this worktree, though not at HEAD".to_owned())
        } else if let Some(producer) =
            dependencies.iter().find(|step| may_write(step) && step.outputs.iter().any(is_same))
        {
            (Pass, format!("step {} declares it and may write it", producer.id))
        } else {
            let message = "it does not exist, this step may not write it, and no step that it depends on makes it";
            (Blocked, message.to_owned())
        })
    }
}

/// The NAME of a command that is exactly `npm run NAME`.
fn parse_npm_script(command: &str) -> Option<&str> {
    let is_plain = |character: char| character.is_alphanumeric() || "-_:./@+".contains(character);
    command
        .strip_prefix("npm run ")
        .filter(|name| !name.is_empty() && !name.starts_with('-') && name.chars().all(is_plain))
}
