//! One caller of the queue: it waits for the outcomes of its requests, and processes the queue while no one else does.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::{Duration, Instant};

use gatepost_core::{Result, text};
use gatepost_policy::EffectivePolicy;
use gatepost_repo::{ObjectId, Repo, parse_id};
use gatepost_verdict::{Actor, Evaluation};

use crate::batch::Batch;
use crate::branch_update::{BranchUpdate, UpdateResult};
use crate::checks::open_worktree;
use crate::queue::{Queue, QueueEntry, Ticket};
use crate::{Outcome, Request, Status};

/// Evaluates what the second commit adds to the first.
pub type ContentGates = fn(&Repo, &EffectivePolicy, Actor, ObjectId, ObjectId) -> Evaluation;

pub struct Lander<'a> {
    repo: &'a Repo,
    queue: Queue,
    content_gates: ContentGates,
}

impl<'a> Lander<'a> {
    pub fn new(repo: &'a Repo, content_gates: ContentGates) -> Self {
        Self { repo, queue: Queue::new(&repo.state()), content_gates }
    }

    /// Returns what [`Self::land`] would, if the queue were empty and every check passed. Changes no ref or checkout.
    pub fn plan(&self, requests: &[Request]) -> Result<Vec<Outcome>> {
        let mut batch = Batch::new(self.repo, self.content_gates)?;
        let plan_request = |request: &Request| {
            if let Some(outcome) = batch.push(QueueEntry::new(0, request.clone()), false) {
                return Ok(outcome);
            }
            if let Some((_, outcome)) = batch.find_blocked_request()? {
                batch.candidates.pop();
                return Ok(outcome);
            }
            Ok(batch.candidates.last().map(|it| batch.describe_success(it, Status::WouldLand)).unwrap_or_default())
        };
        requests.iter().map(plan_request).collect()
    }

    /// Queues `requests`, and returns their outcomes in the same order.
    pub fn land(&self, requests: &[Request]) -> Result<Vec<Outcome>> {
        let (tickets, start_time) = (self.queue.enqueue(requests)?, Instant::now());
        let mut queue_lock = None;
        loop {
            if let Some(outcomes) = tickets.iter().map(Ticket::load_outcome).collect::<Result<_>>()? {
                return Ok(outcomes);
            }
            if let Some(queue_lock) = &queue_lock {
                if let Err(error) = self.process_batch(&tickets, queue_lock) {
                    // The cause may be specific to this process, so the other callers try for themselves.
                    let load_outcome = |it: &Ticket| Ok(it.load_outcome()?.unwrap_or_else(|| error.clone().into()));
                    return tickets.iter().map(load_outcome).collect();
                }
                continue;
            }
            queue_lock = self.queue.try_lock()?;
            if queue_lock.is_none() {
                std::thread::sleep(
                    (start_time.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(50)),
                );
            }
        }
    }

    /// Lands one batch. A request that gets no outcome stays in the queue for the next.
    fn process_batch(&self, tickets: &[Ticket], queue_lock: &File) -> Result<()> {
        let mut batch = Batch::new(self.repo, self.content_gates)?;
        if !self.fill_batch(&mut batch, tickets)? || batch.candidates.is_empty() {
            return Ok(());
        }
        if let Some((id, outcome)) = batch.find_blocked_request()? {
            // If trunk has moved, the files of its new commits only seem to be in the way.
            return if batch.has_trunk_moved()? { Ok(()) } else { self.queue.store_outcome(id, &outcome) };
        }
        self.queue.store_activity(batch.candidates.iter().map(|candidate| candidate.entry.id).collect())?;
        let failed = batch.retain_passing_prefix()?;
        self.queue.store_activity(Vec::new())?;
        let is_result_current = if batch.candidates.is_empty() {
            !batch.has_trunk_moved()?
        } else {
            self.finish_batch(&batch, queue_lock)?
        };
        failed.filter(|_| is_result_current).map_or(Ok(()), |(id, outcome)| self.queue.store_outcome(id, &outcome))
    }

    /// Stacks the waiting requests, including those that arrive meanwhile. Returns whether any of `tickets` still waits.
    fn fill_batch(&self, batch: &mut Batch, tickets: &[Ticket]) -> Result<bool> {
        let mut seen_ids = BTreeSet::new();
        loop {
            let entries = self.queue.list_entries()?;
            let is_waiting = entries.iter().any(|entry| tickets.iter().any(|ticket| ticket.id == entry.id));
            if !is_waiting {
                return tickets.iter().try_for_each(Ticket::require_outcome).map(|()| false);
            }
            let next = entries.into_iter().find(|entry| !seen_ids.contains(&entry.id));
            let (Some(entry), false) = (next, batch.changes_policy()?) else { return Ok(true) };
            let id = entry.id;
            seen_ids.insert(id);
            // A rejection on top of other candidates is not final, because they may fail.
            if let Some(outcome) = batch.push(entry, true).filter(|_| batch.candidates.is_empty()) {
                self.queue.store_outcome(id, &outcome)?;
            }
        }
    }

    /// Moves trunk to the top of `batch`, which has passed. Returns `false` if something has changed since it was built.
    fn finish_batch(&self, batch: &Batch, queue_lock: &File) -> Result<bool> {
        for QueueEntry { id, request, .. } in batch.candidates.iter().map(|candidate| &candidate.entry) {
            if !self.queue.has_live_caller(*id)? || !request.is_current(&batch.repo)? {
                return Ok(false);
            }
        }
        match batch.move_trunk(queue_lock)? {
            UpdateResult::Updated => {
                for candidate in &batch.candidates {
                    self.queue.store_outcome(candidate.entry.id, &batch.describe_success(candidate, Status::Landed))?;
                }
                return Ok(true);
            }
            UpdateResult::Moved => {}
            UpdateResult::Blocked(blocker) => match batch.find_blocked_request()? {
                Some((id, outcome)) => self.queue.store_outcome(id, &outcome)?,
                None => {
                    let outcome = batch.describe_blocker(&blocker);
                    batch.candidates.iter().try_for_each(|it| self.queue.store_outcome(it.entry.id, &outcome))?;
                }
            },
        }
        Ok(false)
    }

    /// Moves the branch of `request` and its checkout to the trunk commit of `outcome`, unless trunk reaches the
    /// branch's own commits. Returns a note if it moved the branch, or could not.
    pub fn update_landed_branch(&self, request: &Request, outcome: &Outcome) -> Result<Option<String>> {
        let Some(new) = outcome.commit.as_ref().map(|commit| parse_id(commit.as_bytes())).transpose()? else {
            return Ok(None);
        };
        let (repo, old, branch) = (open_worktree(self.repo, None)?, request.parse_tip()?, &request.branch.0);
        let Some(current) = repo.find_branch_tip(branch)? else { return Ok(None) };
        if repo.find_merge_base(current, new)? == Some(current) {
            return Ok(None);
        }
        let update = BranchUpdate { repo: &repo, branch, old, new };
        Ok(match update.apply("gatepost land: follow trunk", None)? {
            UpdateResult::Updated => {
                Some(format!("the branch moved from {} to {}", old.to_hex_with_len(10), new.to_hex_with_len(10)))
            }
            UpdateResult::Moved if repo.find_branch_tip(branch)? == Some(new) => None,
            UpdateResult::Moved => Some(format!(
                "the branch has changed since it was queued, and stays as it is; `gatepost land {}` lands the rest",
                text::quote_shell_word(branch)
            )),
            UpdateResult::Blocked(blocker) => {
                Some(format!("the branch stays on its original commits, because {blocker}"))
            }
        })
    }
}
