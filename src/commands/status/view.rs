//! The data that `gatepost status` shows, structured as its JSON output.

use std::collections::BTreeSet;

use gatepost_checkpoints::summary::CheckpointSummary;
use gatepost_coord::claims::{ClaimStatus, Claims};
use gatepost_coord::holds::Holds;
use gatepost_coord::lock::{self, LockHolder};
use gatepost_coord::notes;
use gatepost_coord::pairs::{self, WorktreePair};
use gatepost_coord::pending_refusals::{self, PendingRefusal};
use gatepost_coord::process::Liveness;
use gatepost_coord::scope::Scope;
use gatepost_coord::session::{Activity, shorten_id};
use gatepost_coord::session_list::SessionEntry;
use gatepost_coord::task::Task;
use gatepost_coord::worktree_changes::WorktreeChanges;
use gatepost_core::paths::RepoPath;
use gatepost_core::time::Timestamp;
use gatepost_core::{Context, Error, Result, parallel, text};
use gatepost_doctor::{DiagnosticLevel, Row};
use gatepost_hook_config::outdated::OutdatedHooks;
use gatepost_landing::queue::{Queue, QueueEntry};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::location::WorktreeId;
use gatepost_repo::{ObjectId, Repo};
use gatepost_verdict::log::{self, Entry, Event};
use gatepost_verdict::{Actor, Evaluation};
use serde::Serialize;

use super::checks::{self, CheckResults};
use super::processes::ProcessView;

const MAX_LISTED_REFUSALS: usize = 5;
const RECENT_SECONDS: u64 = 24 * 3600;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusView {
    pub repository: String,
    /// The name of the primary checkout's directory.
    #[serde(skip)]
    pub name: String,
    /// The sources of each policy. `None` if it cannot be read.
    pub policy_for_people: Option<String>,
    pub policy_for_agents: Option<String>,
    pub trunk: Option<String>,
    /// The doctor's rows that are broken or off. No self-tests are run.
    #[serde(rename = "wiringFaults")]
    pub hook_config_errors: Vec<Row>,
    /// Set if the hooks run an older version than this program.
    pub outdated_hooks: Option<OutdatedHooks>,
    pub worktrees: Vec<WorktreeView>,
    pub sessions: Vec<SessionView>,
    pub overlaps: Vec<OverlapView>,
    pub claims: Vec<ClaimStatus>,
    pub locks: Vec<LockHolder>,
    pub landing_queue: Vec<QueueEntry>,
    pub refusals: Vec<Entry>,
    pub pending_refusals: Vec<PendingRefusal>,
    pub checkpoints: CheckpointSummary,
    pub unknown: Vec<Error>,
}

#[derive(Serialize)]
pub struct WorktreeView {
    pub id: WorktreeId,
    pub path: String,
    pub branch: Option<String>,
    pub present: bool,
    pub task: Option<Task>,
    pub scope: Option<Scope>,
    pub uncommitted: BTreeSet<RepoPath>,
    pub unlanded: BTreeSet<RepoPath>,
    /// The numbers of commits that only HEAD has, and that only trunk has. `None` if either has no commit.
    pub ahead: Option<usize>,
    pub behind: Option<usize>,
    pub checks: CheckResults,
    pub processes: Vec<ProcessView>,
    #[serde(skip)]
    pub head: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    pub id: String,
    /// The name that the client shows.
    name: Option<String>,
    client: String,
    pid: u32,
    pub liveness: Liveness,
    pub activity: Activity,
    /// Whether the client shows a question to the user.
    pub waiting: bool,
    pub home: Option<WorktreeId>,
    pub last_seen: Option<Timestamp>,
    pub holds: Vec<HoldView>,
    pub notes_waiting: usize,
    #[serde(skip)]
    pub description: String,
}

#[derive(Serialize)]
pub struct HoldView {
    pub worktree: WorktreeId,
    pub path: RepoPath,
}

#[derive(Serialize)]
pub struct OverlapView {
    pub worktrees: [WorktreeId; 2],
    pub files: Vec<RepoPath>,
    pub conflicts: Vec<RepoPath>,
    /// Indices into `StatusView::worktrees`.
    #[serde(skip)]
    pub indices: [usize; 2],
}

impl StatusView {
    pub fn collect(repo: &Repo) -> Result<Self> {
        let (holds, state, mut problems) = (Holds::new(repo), repo.state(), Evaluation::default());
        let [person, agent] =
            [Actor::Person, Actor::Agent].map(|actor| problems.record_if_error(EffectivePolicy::load(repo, actor)));
        let policy = person.as_ref().or(agent.as_ref());
        let trunk = policy.and_then(|policy| problems.record_if_error(policy.resolve_trunk(repo)));
        // The doctor mostly waits for the hooks that it starts.
        let location = repo.location().clone();
        let doctor = std::thread::Builder::new()
            .spawn(|| gatepost_doctor::run_diagnostics(location, DiagnosticLevel::Quick))
            .context(|| "cannot start a thread")?;
        let trunk_tips = trunk.as_ref().map(|trunk| trunk.tips()).unwrap_or_default();
        let (all_changes, worktree_errors) = WorktreeChanges::collect_all(repo, &trunk_tips)?;
        let check_results = policy.map(|policy| checks::load_check_results(repo, &policy.policy, &all_changes));
        let mut check_results = check_results.into_iter().flatten();
        // `gatepost log` reports the lines that cannot be decoded.
        let (pending_refusals, _) =
            problems.record_if_error(pending_refusals::list_pending_refusals(&state)).unwrap_or_default();
        let (thread_repo, changes) = (repo.clone(), &all_changes);
        let to_view = |entry| SessionView::from_entry(&holds, repo, entry, changes, &mut problems);
        let (pairs, sessions) = parallel::join(
            move || pairs::find_overlapping_pairs(&thread_repo, changes),
            || holds.session_list().entries.iter().map(to_view).collect(),
        );
        let pairs = problems.record_if_error(pairs).unwrap_or_default();
        let (claims, claim_errors) = policy
            .and_then(|policy| problems.record_if_error(Claims::new(repo, policy).list_claims()))
            .unwrap_or_default();
        let diagnostics = doctor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let mut processes =
            problems.record_if_error(ProcessView::collect_by_worktree(repo, holds.session_list())).unwrap_or_default();
        let mut view = Self {
            repository: diagnostics.repository,
            name: get_clone_name(repo),
            pending_refusals,
            policy_for_people: person.map(|person| person.describe_sources()),
            policy_for_agents: agent.map(|agent| agent.describe_sources()),
            trunk: trunk.map(|trunk| text::escape_to_ascii(trunk.name)),
            hook_config_errors: diagnostics.checks.into_iter().filter(Row::is_failure).collect(),
            outdated_hooks: problems.record_if_error(OutdatedHooks::detect(&state)).flatten(),
            overlaps: pairs.into_iter().map(|pair| OverlapView::from_pair(pair, &all_changes)).collect(),
            sessions,
            worktrees: all_changes
                .into_iter()
                .map(|changes| WorktreeView {
                    checks: check_results.next().and_then(|it| problems.record_if_error(it)).unwrap_or_default(),
                    processes: processes.remove(&changes.worktree.id).unwrap_or_default(),
                    ..WorktreeView::from_changes(repo, changes, &trunk_tips, &mut problems)
                })
                .collect(),
            claims,
            locks: problems.record_if_error(lock::list_lock_holders(&state)).unwrap_or_default(),
            landing_queue: problems.record_if_error(Queue::new(&state).list_entries()).unwrap_or_default(),
            refusals: problems
                .record_if_error(log::read_latest_entries(&state, MAX_LISTED_REFUSALS, is_recent_refusal))
                .unwrap_or_default(),
            checkpoints: problems.record_if_error(CheckpointSummary::collect(repo)).unwrap_or_default(),
            unknown: [
                problems.unknown,
                worktree_errors,
                claim_errors,
                holds.session_read_errors().to_vec(),
                holds.list_corrupt_records()?,
            ]
            .concat(),
        };
        view.unknown.dedup();
        Ok(view)
    }
}

fn get_clone_name(repo: &Repo) -> String {
    let directory = repo.find_primary().map_or_else(|| repo.location().common_dir.clone(), |primary| primary.root);
    text::escape_to_ascii(directory.file_name().unwrap_or_default().as_encoded_bytes())
}

fn is_recent_refusal(entry: &Entry) -> bool {
    matches!(entry.event, Event::Refused | Event::Asked)
        && entry.time.as_secs() + RECENT_SECONDS > Timestamp::now().as_secs()
}

impl WorktreeView {
    fn from_changes(repo: &Repo, changes: WorktreeChanges, trunk_tips: &[ObjectId], problems: &mut Evaluation) -> Self {
        let head = changes.head.commit.filter(|_| !trunk_tips.is_empty());
        Self {
            ahead: head.and_then(|head| problems.record_if_error(repo.count_commits(&[head], trunk_tips))),
            behind: head.and_then(|head| problems.record_if_error(repo.count_commits(trunk_tips, &[head]))),
            checks: CheckResults::new(),
            processes: Vec::new(),
            task: problems.record_if_error(Task::load(&changes.worktree)).flatten(),
            scope: problems.record_if_error(Scope::load(&changes.worktree)).flatten(),
            path: text::format_path(&changes.worktree.root),
            id: changes.worktree.id,
            head: changes.head.to_string(),
            branch: changes.head.branch.map(text::escape_to_ascii),
            present: changes.exists_on_disk,
            uncommitted: changes.uncommitted,
            unlanded: changes.unmerged,
        }
    }
}

impl OverlapView {
    fn from_pair(WorktreePair { indices, files, conflicts }: WorktreePair, all_changes: &[WorktreeChanges]) -> Self {
        let [files, conflicts] = [files, conflicts].map(Vec::from_iter);
        Self { worktrees: indices.map(|index| all_changes[index].worktree.id.clone()), files, conflicts, indices }
    }
}

impl SessionView {
    pub fn format_short_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| shorten_id(&self.id))
    }

    fn from_entry(
        holds: &Holds,
        repo: &Repo,
        entry: &SessionEntry,
        all_changes: &[WorktreeChanges],
        problems: &mut Evaluation,
    ) -> Self {
        let session = &entry.session;
        let home_paths = all_changes
            .iter()
            .filter(|changes| session.home_worktree.as_ref() == Some(&changes.worktree.id))
            .flat_map(|changes| &changes.uncommitted);
        let held = problems
            .record_if_error(holds.find_held_paths(entry, home_paths.cloned().collect(), usize::MAX))
            .unwrap_or_default();
        Self {
            id: session.full_id().to_owned(),
            name: session.load_name(),
            client: session.client.clone(),
            pid: session.process.pid,
            liveness: entry.liveness(),
            activity: entry.get_activity(),
            waiting: problems.record_if_error(entry.is_waiting(&repo.state())).unwrap_or_default(),
            home: session.home_worktree.clone(),
            last_seen: session.get_last_event_time(&repo.state()),
            holds: held.into_iter().map(|(worktree, path)| HoldView { worktree, path }).collect(),
            notes_waiting: problems
                .record_if_error(notes::count_queued_notes(&repo.state(), &entry.key))
                .unwrap_or_default(),
            description: session.to_string(),
        }
    }
}
