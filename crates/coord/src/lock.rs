//! Named locks and semaphores that all worktrees share. Each slot is an OS lock with a holder record next to it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gatepost_core::files::{self, Lock};
use gatepost_core::time::Timestamp;
use gatepost_core::{Result, debug, record, text};
use gatepost_repo::location::{Location, WorktreeId};
use gatepost_repo::state::StateDirectory;
use serde::{Deserialize, Serialize};

use crate::process::{Liveness, PidDomain, Process};

/// The timeout of the lock around a slot scan. It is held for microseconds, but may be heavily contended.
const SCAN_LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// The holder of one slot of a lock.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LockHolder {
    pub lock: String,
    pub slots: u32,
    pub worktree: WorktreeId,
    /// The program's name. Its arguments may hold a secret.
    pub program: String,
    pub pid: u32,
    pub since: Timestamp,
    /// While this process is live the slot stays taken, even if the process that holds the OS lock is killed.
    command: Option<Process>,
}

impl LockHolder {
    pub fn for_current_process(location: &Location, program: &str) -> Self {
        Self { worktree: location.worktree_id(), pid: std::process::id(), ..Self::with_program(program) }
    }

    fn with_program(program: &str) -> Self {
        let (lock, worktree, program) = (String::new(), WorktreeId::default(), program.to_owned());
        Self { lock, slots: u32::MAX, worktree, program, pid: 0, since: Timestamp::now(), command: None }
    }

    /// Whether the current process descends from the holder or its command.
    pub fn is_ancestor(&self) -> bool {
        // Each command in a sandbox has its own pid namespace, in which the same small pids recur.
        self.command.as_ref().is_none_or(|command| command.domain == *PidDomain::current())
            && Process::ancestors()
                .any(|(process, _)| Some(&process) == self.command.as_ref() || process.pid == self.pid)
    }
}

impl fmt::Display for LockHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.pid == 0 {
            return f.write_str("a process whose record is corrupt");
        }
        let pid = self.command.as_ref().map_or(self.pid, |command| command.pid);
        write!(
            f,
            "{} (pid {pid}) in {}, since {}",
            text::quote_name(&self.program),
            self.worktree,
            self.since.format_age()
        )
    }
}

/// An acquired slot. It is released on drop or process exit.
#[must_use]
pub struct Permit {
    holder: LockHolder,
    record_path: PathBuf,
    _lock: Lock,
}

impl Permit {
    /// Records `pid` as the command that the slot was acquired for.
    pub fn attach_command(&mut self, pid: u32) -> Result<()> {
        self.holder.command = Process::from_pid(pid);
        record::store_record(&self.record_path, &self.holder)
    }
}

pub struct Semaphore {
    directory: PathBuf,
    name: String,
    slot_count: u32,
}

impl Semaphore {
    pub fn new(state: &StateDirectory, name: &str, slots: u32) -> Self {
        Self {
            directory: state.join("locks").join(text::compute_short_hash(name)),
            name: name.to_owned(),
            slot_count: slots,
        }
    }

    /// Waits for a slot. Returns the current holders instead once `should_wait` returns `false`.
    pub fn acquire_while(
        &self,
        holder: &LockHolder,
        mut should_wait: impl FnMut(&[LockHolder]) -> bool,
    ) -> Result<std::result::Result<Permit, Vec<LockHolder>>> {
        let start_time = Instant::now();
        loop {
            match self.try_acquire(holder)? {
                Err(holders) if should_wait(&holders) => {}
                outcome => {
                    let result = if outcome.is_ok() { "acquired" } else { "stopped waiting for" };
                    debug!("{result} the lock {} after {:.1?}", self.name, start_time.elapsed());
                    return Ok(outcome);
                }
            }
            std::thread::sleep((start_time.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(100)));
        }
    }

    /// If holders disagree on the slot count, the smallest count applies.
    fn try_acquire(&self, holder: &LockHolder) -> Result<std::result::Result<Permit, Vec<LockHolder>>> {
        let _scan_lock = acquire_scan_lock(&self.directory)?;
        let (holders, mut free_slots) = scan_slots(&self.directory)?;
        if holders.len() >= holders.iter().map(|existing| existing.slots).fold(self.slot_count, u32::min) as usize {
            return Ok(Err(holders));
        }
        let slot = get_slot_path(&self.directory, holders.len());
        let (slot, _lock) =
            free_slots.pop().map_or_else(|| Lock::acquire(&slot, SCAN_LOCK_TIMEOUT).map(|lock| (slot, lock)), Ok)?;
        let holder =
            LockHolder { lock: self.name.clone(), slots: self.slot_count, since: Timestamp::now(), ..holder.clone() };
        let record_path = slot.with_extension("json");
        record::store_record(&record_path, &holder).map(|()| Ok(Permit { holder, record_path, _lock }))
    }
}

/// Lists the holders of every lock in the clone.
pub fn list_lock_holders(state: &StateDirectory) -> Result<Vec<LockHolder>> {
    let mut holders = Vec::new();
    for directory in files::list_directory(&state.join("locks"))?.iter().map(|name| state.join("locks").join(name)) {
        let _scan_lock = acquire_scan_lock(&directory)?;
        holders.extend(scan_slots(&directory)?.0);
    }
    holders.sort_by(|left, right| (&left.lock, left.since).cmp(&(&right.lock, right.since)));
    Ok(holders)
}

/// Probing a slot acquires it briefly, so this lock lets only one process scan at a time.
fn acquire_scan_lock(directory: &Path) -> Result<Lock> {
    Lock::acquire(&directory.join("door"), SCAN_LOCK_TIMEOUT)
}

fn get_slot_path(directory: &Path, index: usize) -> PathBuf {
    directory.join(format!("slot-{index}"))
}

type Slot = (PathBuf, Lock);

/// Returns the holders and the free slots.
fn scan_slots(directory: &Path) -> Result<(Vec<LockHolder>, Vec<Slot>)> {
    let (mut holders, mut free_slots) = (Vec::new(), Vec::new());
    for slot in (0..).map(|index| get_slot_path(directory, index)).take_while(|slot| slot.exists()) {
        let (lock, holder) =
            (Lock::try_acquire(&slot)?, record::load_ignoring_corruption::<LockHolder>(&slot.with_extension("json"))?);
        let is_running =
            |holder: &LockHolder| holder.command.as_ref().is_some_and(|command| command.liveness() == Liveness::Live);
        match lock.filter(|_| !holder.as_ref().is_some_and(is_running)) {
            Some(lock) => free_slots.push((slot, lock)),
            None => holders.push(holder.unwrap_or_else(|| LockHolder::with_program(""))),
        }
    }
    Ok((holders, free_slots))
}
