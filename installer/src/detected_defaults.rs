//! Detects the repository's conventions, so that the defaults do not refuse content that is normal for it.

use gatepost_core::paths::{self, Bytes};
use gatepost_core::{Result, parallel, record, text};
use gatepost_policy::{AsciiLevel, DetectedDefaults, EffectivePolicy};
use gatepost_repo::location::WorktreeId;
use gatepost_repo::{Kind, Repo};
use gatepost_scan::{Text, ascii};
use gatepost_verdict::Actor;

use crate::Journal;

/// A larger repository is sampled evenly.
const MAX_SAMPLED_FILES: usize = 2000;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Returns the defaults to store. The ascii level is measured only once, so that a repair changes no verdict.
pub(crate) fn detect_defaults(repo: &Repo, actor: Actor, journal: &mut Journal) -> Result<DetectedDefaults> {
    let stored = record::load_ignoring_corruption::<DetectedDefaults>(&repo.state().detected_defaults_path())?;
    let mut defaults = stored.clone().unwrap_or_default();
    let policy = EffectivePolicy::load_with_defaults(repo, Actor::Person, defaults.clone())?.policy;
    if actor == Actor::Person || stored.is_none() {
        defaults.trunk = policy.trunk;
    }
    if let Some(primary) = repo.find_primary().filter(|primary| !primary.git_dir.starts_with(&primary.root)) {
        defaults.primary = Some(Bytes(paths::to_bytes(&primary.root).into()));
    }
    defaults.on_failure = EffectivePolicy::load_with_defaults(repo, Actor::Agent, defaults.clone())?.policy.on_failure;
    if stored.is_none() {
        let (lookalike_count, total_count) = count_text_files(repo)?;
        defaults.ascii_level = select_level((lookalike_count, total_count));
        if policy.ascii.level.is_none() {
            journal.decisions.push(format!(
                "ascii level: {}, because {lookalike_count} of {} read have typographic punctuation or odd spaces. \
                 To choose: gatepost config ascii.level LEVEL",
                defaults.ascii_level,
                text::format_count(total_count, "text file")
            ));
        }
    }
    Ok(defaults)
}

/// Returns the level that install stored, or else the level that it would detect.
pub fn get_default_ascii_level(repo: &Repo) -> Result<AsciiLevel> {
    let stored = record::load_ignoring_corruption::<DetectedDefaults>(&repo.state().detected_defaults_path())?;
    stored.map_or_else(|| count_text_files(repo).map(select_level), |defaults| Ok(defaults.ascii_level))
}

fn select_level((lookalike_count, total_count): (usize, usize)) -> AsciiLevel {
    if lookalike_count * 20 < total_count { AsciiLevel::Lookalikes } else { AsciiLevel::Hazards }
}

/// Counts the sampled text files at HEAD: those with lookalikes, and the total.
fn count_text_files(repo: &Repo) -> Result<(usize, usize)> {
    let head =
        repo.read_head(&repo.location().worktree_id())?.commit.or(repo.read_head(&WorktreeId::default())?.commit);
    let Some(commit) = head else { return Ok((0, 0)) };
    let tree = repo.diff_commit(commit, &[])?;
    let files: Vec<_> =
        tree.additions().filter_map(|(path, entry, _)| Some((path, entry.id_if_kind(Kind::File)?))).collect();
    let sample: Vec<_> = files.iter().step_by(files.len().div_ceil(MAX_SAMPLED_FILES).max(1)).collect();
    let results = parallel::map_items(&sample, repo, |repo, &&(path, blob)| {
        // Blobs missing from a partial clone are skipped, since each would need a fetch.
        if !repo.has_object(blob) || repo.get_blob_size(blob)? > MAX_FILE_BYTES {
            return Ok(None);
        }
        let bytes = repo.read_blob(blob)?;
        let (text, mut has_lookalike) = (Text::decode(&bytes), false);
        if text.is_binary() {
            return Ok(None);
        }
        ascii::scan(path.as_bytes(), &text, ascii::Level::Lookalikes, &mut |character_finding| {
            has_lookalike |= character_finding.rule == ascii::Rule::Lookalike
        });
        Ok(Some(has_lookalike))
    });
    let results: Vec<bool> = results.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
    Ok((results.iter().filter(|&&has_lookalike| has_lookalike).count(), results.len()))
}
