//! Claude Code's transcripts for this clone. The client stores one under its session's last directory and resumes only
//! those stored under its start directory, so removing a worktree makes its transcripts unreachable.

mod rehome;
mod slug;

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use gatepost_checkpoints::snapshot::Snapshot;
use gatepost_coord::process::Liveness;
use gatepost_coord::registry::RegistryEntry;
use gatepost_coord::session_list::SessionList;
use gatepost_core::paths::{self, Bytes};
use gatepost_core::time::Timestamp;
use gatepost_core::{Context, Error, Result, env, files, record, text};
use gatepost_repo::Repo;
use gatepost_repo::location::Location;
use serde::{Deserialize, Serialize};

/// How many bytes of a transcript are searched for the first `cwd`.
const MAX_SCANNED_BYTES: u64 = 4 << 20;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Transcript {
    pub id: String,
    pub file: Bytes,
    /// The session's initial working directory.
    pub started_in: Option<Bytes>,
    pub written: Timestamp,
    /// Stored under a directory other than the primary's.
    pub relocated: bool,
    /// Its session is running, or its liveness is unknown.
    pub live: bool,
}

#[derive(Debug)]
pub struct Transcripts {
    /// Sorted newest first.
    pub entries: Vec<Transcript>,
    /// After a read error, a transcript may be missing or wrongly marked as not live.
    pub read_errors: Vec<Error>,
    /// The directory of the primary's transcripts. `None` in a bare clone.
    primary_directory: Option<PathBuf>,
}

impl Transcripts {
    pub fn load_for_repo(repo: &Repo) -> Result<Self> {
        let projects = env::claude_config_dir()
            .ok_or_else(|| Error::usage("cannot determine the home directory"))?
            .join("projects");
        let primary_directory = repo.find_primary().map(|primary| projects.join(slug::compute_slug(&primary.root)));
        let mut transcripts = Self { entries: Vec::new(), read_errors: Vec::new(), primary_directory };
        let (live, roots) = (transcripts.list_live_ids(repo), list_worktree_roots(repo)?);
        for directory in files::list_directory(&projects)?.iter().map(|name| projects.join(name)) {
            for name in files::list_directory(&directory)
                .map_err(|error| transcripts.read_errors.push(error))
                .unwrap_or_default()
            {
                let Some(id) = name.to_str().and_then(|name| name.strip_suffix(".jsonl")) else { continue };
                let file = directory.join(&name);
                let Ok(start) = read_first_cwd(&file).map_err(|error| transcripts.read_errors.push(error)) else {
                    continue;
                };
                // Slugs are ambiguous: `app-x` may be a worktree of `app` or a separate clone. Use the recorded `cwd`.
                let belongs_to_clone = match &start {
                    Some(start) => is_in_clone(&paths::resolve_path(start), repo.location(), &roots),
                    None => roots.iter().any(|root| directory.ends_with(slug::compute_slug(root))),
                };
                transcripts.entries.extend(belongs_to_clone.then(|| Transcript {
                    id: id.to_owned(),
                    file: Bytes(paths::to_forward_slash_bytes(&file).into()),
                    started_in: start.map(|start| Bytes(paths::to_forward_slash_bytes(&start).into())),
                    written: get_last_write_time(&file),
                    relocated: transcripts.primary_directory.as_ref() != Some(&directory),
                    live: live.iter().any(|live| live == id),
                }));
            }
        }
        transcripts.entries.sort_by_key(|transcript| std::cmp::Reverse(transcript.written));
        Ok(transcripts)
    }

    /// Reads the entire registry, because a session whose worktree was removed is in no clone's session list.
    fn list_live_ids(&mut self, repo: &Repo) -> Vec<String> {
        let session_list = SessionList::load_recorded(&repo.state());
        let active = session_list.entries.iter().filter(|session_entry| session_entry.is_active());
        let mut ids: Vec<_> = active.map(|session_entry| session_entry.session.id.clone()).collect();
        self.read_errors.extend(session_list.read_errors);
        for entry in RegistryEntry::load_all_except(&[]) {
            let Ok(entry) = entry.map_err(|error| self.read_errors.push(error)) else { continue };
            ids.extend(
                entry
                    .resolve_process()
                    .filter(|process| process.liveness() != Liveness::Gone)
                    .map(|_| entry.session_id),
            );
        }
        ids
    }
}

/// Lists the roots of the clone's worktrees, including removed ones.
fn list_worktree_roots(repo: &Repo) -> Result<Vec<PathBuf>> {
    let former = Snapshot::load_all(&repo.state())?.into_iter().flatten().map(|snapshot| snapshot.root());
    Ok(repo.worktrees()?.iter().map(|worktree| worktree.root.clone()).chain(former).collect())
}

fn is_in_clone(directory: &Path, clone: &Location, roots: &[PathBuf]) -> bool {
    let location = Location::find_containing(directory).ok().flatten();
    location.is_some_and(|location| location.common_dir == clone.common_dir)
        || (!directory.exists() && roots.iter().any(|root| directory.starts_with(root)))
}

fn read_first_cwd(transcript: &Path) -> Result<Option<PathBuf>> {
    #[derive(Deserialize)]
    struct Line {
        cwd: PathBuf,
    }
    let describe_failure = || format!("cannot read {}", text::format_path(transcript));
    if !transcript.is_file() {
        return Ok(None);
    }
    for line in
        BufReader::new(std::fs::File::open(transcript).context(describe_failure)?.take(MAX_SCANNED_BYTES)).split(b'\n')
    {
        if let Ok(Line { cwd }) = record::parse_json(&line.context(describe_failure)?) {
            return Ok(Some(cwd));
        }
    }
    Ok(None)
}

/// Returns the latest mtime of `transcript` and its subagents' transcripts.
fn get_last_write_time(transcript: &Path) -> Timestamp {
    let subagents = transcript.with_extension("").join("subagents");
    let others = files::list_directory(&subagents).unwrap_or_default().into_iter().map(|name| subagents.join(name));
    others
        .chain([transcript.to_owned()])
        .filter_map(|file| files::get_mtime(&file))
        .max()
        .unwrap_or_else(Timestamp::now)
}
