//! `gatepost scope`.

use std::ffi::OsString;
use std::path::Path;

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_coord::scope::Scope;
use gatepost_coord::session_list::SessionList;
use gatepost_core::{Error, Result, text};
use gatepost_evidence::plan::Plan;
use gatepost_policy::{Glob, Globs};
use gatepost_repo::Repo;
use gatepost_repo::location::Worktree;
use gatepost_verdict::{Actor, Exit};

use super::{open_current_repo, require_current_worktree, require_worktree, resolve_target_path};

#[derive(clap::Args)]
pub struct ScopeCommand {
    #[command(subcommand)]
    action: Option<Action>,
    /// Another worktree: its name, directory or branch
    #[arg(long, global = true, value_name = "NAME")]
    worktree: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Restrict the worktree to these paths. An agent can only narrow its own scope
    Set(Set),
    /// Remove the scope
    Clear,
    /// Print the scope; the default
    Show,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Set {
    /// Patterns as in .gitignore, from the worktree's root
    #[arg(value_name = "GLOB", value_parser = |argument: &str| Glob::try_from(argument.to_owned()))]
    globs: Vec<Glob>,
    /// Allow no write, commit or change of branch
    #[arg(long)]
    read_only: bool,
    /// The allowedWrites of one step of a plan
    #[arg(long, num_args = 2, value_names = ["FILE", "STEP"], action = clap::ArgAction::Set)]
    plan: Vec<OsString>,
}

impl Set {
    fn into_globs(self) -> Result<Globs> {
        let [file, step] = &self.plan[..] else { return Ok(Globs(self.globs)) };
        Ok(Plan::read(file.as_ref())?.find_step(&step.to_string_lossy())?.allowed_writes.clone())
    }
}

impl ScopeCommand {
    pub fn run(self) -> Result<Exit> {
        let repo = open_current_repo()?;
        let worktree = match &self.worktree {
            Some(name) => require_worktree(&repo, name)?.clone(),
            None => require_current_worktree(repo.location())?,
        };
        let refusal = match self.action {
            Some(Action::Set(set)) => {
                update_scope(&repo, &worktree, Some(relativize_globs(&repo, set.into_globs()?)?))?
            }
            Some(Action::Clear) => update_scope(&repo, &worktree, None)?,
            Some(Action::Show) | None => None,
        };
        if let Some(refusal) = refusal {
            console::print_stderr(format_args!("gatepost: {refusal}; ask the person"));
            return Ok(Exit::Refused);
        }
        match Scope::load(&worktree)? {
            scope if self.json => console::print_json(&scope)?,
            Some(scope) => console::print_stdout(format_args!("the scope of {} is {scope}", worktree.id)),
            None => console::print_stdout(format_args!("{} has no scope", worktree.id)),
        }
        Ok(Exit::Clean)
    }
}

/// Makes absolute patterns, such as `$PWD/src`, relative to the root. They are valid but would match nothing.
pub(super) fn relativize_globs(repo: &Repo, Globs(globs): Globs) -> Result<Globs> {
    let relativize = |glob: Glob| {
        let (source, path) = (glob.source(), Path::new(glob.source()));
        if source.split('/').any(|part| part == "..") {
            return Err(
                Error::usage(format!("the pattern {} has ..", text::quote_name(source))).hint("write it from the root")
            );
        }
        let Some(relative_path) = path.is_absolute().then(|| resolve_target_path(repo, path).ok()).flatten() else {
            return Ok(glob);
        };
        let relative_path = String::from_utf8_lossy(relative_path.as_bytes());
        Glob::try_from(if relative_path.is_empty() { "*".to_owned() } else { format!("/{relative_path}") })
            .map_err(Error::usage)
    };
    globs.into_iter().map(relativize).collect::<Result<_>>().map(Globs)
}

/// Sets the scope, or clears it if `globs` is `None`. Returns the reason if the caller is not allowed to.
fn update_scope(repo: &Repo, worktree: &Worktree, globs: Option<Globs>) -> Result<Option<String>> {
    let apply = |scope: Option<Scope>| {
        scope.map_or_else(|| Scope::clear(worktree), |scope| scope.store(worktree)).map(|()| None)
    };
    let _lock = repo.state().acquire_lock("scope")?;
    if actor::detect_actor(repo.location()) == Actor::Person {
        return apply(globs.map(|globs| Scope::from_globs(globs, Actor::Person)));
    }
    let (session_list, current) = (SessionList::load(repo.location()), Scope::load(worktree)?);
    let own = actor::find_current_session(&session_list, repo.location());
    let is_own = own.map_or(Some(repo.location().worktree_id()), |own| own.session.home_worktree.clone()).as_ref()
        == Some(&worktree.id);
    let assigned_by = own.filter(|_| !is_own).map(|own| own.key.clone());
    let is_assigner =
        assigned_by.is_some() && current.as_ref().is_some_and(|current| current.assigned_by == assigned_by);
    let mut home_sessions = session_list
        .entries
        .iter()
        .filter(|entry| entry.session.home_worktree.as_ref() == Some(&worktree.id) && entry.is_active());
    let peer = home_sessions.find(|entry| own.map_or(!is_own, |own| entry.session.is_peer_of(&own.session)));
    match (current.filter(|_| !is_assigner), globs) {
        (None, None) => apply(None),
        _ if let Some(peer) = peer.filter(|_| !is_assigner) => {
            Ok(Some(format!("{} is the home of {}, which this would bind too", worktree.id, peer.session)))
        }
        (None, Some(globs)) => apply(Some(Scope { assigned_by, ..Scope::from_globs(globs, Actor::Agent) })),
        (Some(current), globs) => match globs.and_then(|globs| current.clone().try_narrow(globs)) {
            Some(narrower) => apply(Some(narrower)),
            None => Ok(Some(format!("the scope of {} is {current}, and an agent may only narrow it", worktree.id))),
        },
    }
}
