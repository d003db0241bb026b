//! Notifications for a session, separate from any verdict: a startup summary, new peers, and notes.

use std::time::{Duration, Instant};

use gatepost_coord::claims::Claims;
use gatepost_coord::holds::Holds;
use gatepost_coord::known_peers;
use gatepost_coord::notes::Note;
use gatepost_coord::scope::Scope;
use gatepost_coord::session::Session;
use gatepost_coord::session_list::SessionEntry;
use gatepost_coord::task::Task;
use gatepost_core::{Result, files, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use gatepost_repo::state::StateDirectory;

const MAX_LISTED_ITEMS: usize = 5;
const MAX_LISTED_FILES: usize = 4;
/// Counting a held file reads it.
const MAX_COUNTED_FILES: usize = 100;
/// Listing a peer's files runs `git status`, which must not delay a session start in a large repository.
const FILE_LISTING_TIMEOUT: Duration = Duration::from_millis(500);

fn describe_session(session: &Session) -> String {
    session
        .home_worktree
        .as_ref()
        .map_or(format!("{session}, visiting"), |home_worktree| format!("{session} in {home_worktree}"))
}

/// Builds one line that lists the peers that are new since the session's last notification.
pub fn build_new_peer_notice(state: &StateDirectory, session: &Session) -> Result<Option<String>> {
    let new_peers: Vec<_> = known_peers::record_new_peers(state, session)?.iter().map(describe_session).collect();
    Ok((!new_peers.is_empty())
        .then(|| format!("new in this clone: {}", text::format_truncated_list(&new_peers, MAX_LISTED_ITEMS))))
}

/// Removes the notes from the session's inbox and returns a line for each.
pub fn take_notes(state: &StateDirectory, session: &Session) -> Result<Vec<String>> {
    let notes = Note::dequeue_batch(state, &session.key())?;
    Ok(notes.into_iter().map(|note| note.map_or_else(|error| error.to_string(), |note| note.to_string())).collect())
}

fn get_deferred_path(state: &StateDirectory, session: &Session) -> std::path::PathBuf {
    session.key().directory(state).join("deferred.txt")
}

/// Stores `note` until after the call, for a client that shows the model no output before a call.
pub fn defer_note(state: &StateDirectory, session: &Session, note: &str) -> Result<()> {
    files::append_to_file(&get_deferred_path(state, session), note.as_bytes())
}

pub fn take_deferred(state: &StateDirectory, session: &Session) -> Result<Option<String>> {
    let file = get_deferred_path(state, session);
    let notes = files::read_file(&file)?.filter(|_| files::try_remove_file(&file));
    Ok(notes.map(|notes| String::from_utf8_lossy(&notes).trim_end().to_owned()))
}

/// Returns no lines if the session has no peers and the clone has nothing to report.
pub fn build_startup_summary(
    repo: &Repo,
    effective_policy: &EffectivePolicy,
    session: &Session,
) -> Result<Vec<String>> {
    let Some(home_worktree) =
        session.home_worktree.as_ref().map(|home_worktree| repo.find_worktree(home_worktree)).transpose()?.flatten()
    else {
        return Ok(Vec::new());
    };
    // The summary lists the peers, so mark them as known.
    known_peers::record_new_peers(&repo.state(), session)?;
    let mut lines = Vec::from_iter(Scope::load(home_worktree)?.map(|scope| format!("its scope is {scope}")));
    lines.extend(describe_task(home_worktree));
    lines.extend(describe_trunk_status(repo, effective_policy, home_worktree)?);
    lines.extend(describe_peers(repo, session)?);
    let (claims, _) = Claims::new(repo, effective_policy).list_claims()?;
    lines.extend(claims.iter().take(MAX_LISTED_ITEMS).map(ToString::to_string));
    lines.extend(build_overflow_line(claims.len(), "claim", "gatepost claim list"));
    if !lines.is_empty() {
        lines.insert(0, format!("you are in {} on {}", home_worktree.id, repo.read_head(&home_worktree.id)?));
    }
    Ok(lines)
}

/// An unreadable task is reported in its place, so that the rest of the summary is still shown.
fn describe_task(worktree: &Worktree) -> Option<String> {
    let task = Task::load(worktree).transpose()?;
    Some(task.map_or_else(|error| format!("its task cannot be read: {error}"), |task| task.format_as_peer_data()))
}

fn build_overflow_line(total: usize, noun: &str, command: &str) -> Option<String> {
    (total > MAX_LISTED_ITEMS).then(|| format!("`{command}` shows all {}", text::format_count(total, noun)))
}

fn describe_trunk_status(
    repo: &Repo,
    effective_policy: &EffectivePolicy,
    home_worktree: &Worktree,
) -> Result<Vec<String>> {
    let (trunk, mut lines) = (effective_policy.resolve_trunk(repo)?, Vec::new());
    let (name, tips) = (text::quote_name(&trunk.name), trunk.tips());
    if let Some(head) = repo.read_head(&home_worktree.id)?.commit {
        let behind =
            tips.iter().map(|&tip| repo.count_commits_behind(head, tip)).collect::<Result<Vec<_>>>()?.into_iter().max();
        lines.extend(
            behind
                .filter(|&count| count > 0)
                .map(|count| format!("it is {} behind {name}", text::format_count(count, "commit"))),
        );
    }
    if let Some(primary) = repo.find_primary().filter(|_| !tips.is_empty()) {
        let head = repo.read_head(&primary.id)?;
        lines.extend(
            (head.branch != Some(trunk.name)).then(|| format!("the primary checkout is on {head}, not on {name}")),
        );
    }
    Ok(lines)
}

fn describe_peers(repo: &Repo, session: &Session) -> Result<Vec<String>> {
    let (holds, start_time, mut lines) = (Holds::new(repo), Instant::now(), Vec::new());
    let is_peer =
        |session_entry: &&SessionEntry| session_entry.session.is_peer_of(session) && session_entry.is_active();
    let shares_worktree = |peer: &&SessionEntry| peer.session.home_worktree == session.home_worktree;
    let (mut peers, distant_peers): (Vec<_>, _) =
        holds.session_list().entries.iter().filter(is_peer).partition(shares_worktree);
    peers.extend(distant_peers);
    for peer in peers.iter().take(MAX_LISTED_ITEMS) {
        let is_in_time = start_time.elapsed() < FILE_LISTING_TIMEOUT;
        let held = if is_in_time { holds.list_held_paths_up_to(peer, MAX_COUNTED_FILES)? } else { Vec::new() };
        let files: Vec<_> = held.iter().map(|(_, path)| text::quote_name(path.as_bytes())).collect();
        let holds_suffix = if files.is_empty() {
            String::new()
        } else if files.len() >= MAX_COUNTED_FILES {
            format!(", and holds {MAX_COUNTED_FILES} or more files")
        } else {
            format!(", and holds {}", text::format_truncated_list(&files, MAX_LISTED_FILES))
        };
        let other_worktree_id =
            peer.session.home_worktree.as_ref().filter(|id| session.home_worktree.as_ref() != Some(id));
        let other_worktree = other_worktree_id.map(|id| repo.find_worktree(id)).transpose()?.flatten();
        let task_suffix = other_worktree.and_then(describe_task).map(|task| format!("; {task}")).unwrap_or_default();
        let (name, activity) = (describe_session(&peer.session), peer.get_activity());
        lines.push(format!("{name} is {activity}{holds_suffix}{task_suffix}"));
    }
    lines.extend(build_overflow_line(peers.len(), "peer", "gatepost status"));
    Ok(lines)
}
