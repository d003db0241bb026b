//! `gatepost hold release`.

use std::path::PathBuf;

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_coord::holds::{EndMode, Holds};
use gatepost_coord::session::{Session, SessionKey};
use gatepost_coord::session_list::SessionEntry;
use gatepost_core::{Error, Result, text};
use gatepost_repo::Repo;
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Exit};

use super::{open_current_repo, report_problems, resolve_target_paths, run_if_person};

#[derive(clap::Subcommand)]
pub enum Hold {
    /// Release holds, so that other sessions may write those files. An agent may release only its own
    Release(Release),
}

#[derive(clap::Args)]
pub struct Release {
    /// Only this session's holds: a prefix of its id, as shown by `gatepost status`
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Every hold of every session
    #[arg(long, conflicts_with_all = ["session", "paths"])]
    all: bool,
    /// Only the holds on these files, or on files in these directories
    paths: Vec<PathBuf>,
}

impl Hold {
    pub fn run(self) -> Result<Exit> {
        let (Self::Release(release), repo) = (self, open_current_repo()?);
        let (holds, location) = (Holds::new(&repo), repo.location());
        let own_session = actor::find_current_session(holds.session_list(), location);
        let target = release.session.as_deref().map(|id| find_session(&holds, id));
        match (own_session, target) {
            (Some(own_session), None) if !release.all => {
                release.release_holds(&repo, &holds, &[own_session], Actor::Agent)
            }
            (Some(own_session), Some(Ok(target))) if target.key == own_session.key => {
                release.release_holds(&repo, &holds, &[own_session], Actor::Agent)
            }
            (_, target) => run_if_person(location, "release another session's holds", || match target {
                Some(Ok(target)) => release.release_holds(&repo, &holds, &[target], Actor::Person),
                Some(Err(error)) => release.remove_corrupt_record(&repo, &holds).unwrap_or(Err(error)),
                None if release.all || !release.paths.is_empty() => {
                    release.release_holds(&repo, &holds, &Vec::from_iter(&holds.session_list().entries), Actor::Person)
                }
                None => Err(Error::usage("name a path, or give --session ID or --all")
                    .hint("`gatepost status` lists the holds")),
            }),
        }
    }
}

pub(super) fn find_session<'a>(holds: &'a Holds, id: &str) -> Result<&'a SessionEntry> {
    let matching = holds.session_list().entries.iter().filter(|entry| entry.session.full_id().starts_with(id));
    match matching.collect::<Vec<_>>()[..] {
        [only_match] => Ok(only_match),
        [] => {
            Err(Error::usage(format!("no session's id starts with {}", text::quote_name(id)))
                .hint("see `gatepost status`"))
        }
        _ => Err(Error::usage(format!("several sessions' ids start with {}", text::quote_name(id)))
            .hint("see `gatepost status --json`")),
    }
}

impl Release {
    fn release_holds(&self, repo: &Repo, holds: &Holds, entries: &[&SessionEntry], actor: Actor) -> Result<Exit> {
        let requested = resolve_target_paths(repo, &self.paths)?;
        requested.iter().try_for_each(|path| holds.remove_record_if_corrupt(path))?;
        let mut released = Vec::new();
        for entry in entries {
            for (_, path) in holds.list_held_paths(entry)? {
                if requested.is_empty() || requested.iter().any(|requested| path.is_within(requested)) {
                    for worktree in holds.release_holds(entry, &path)? {
                        console::print_stdout(format_args!("released {path} in {worktree} from {}", entry.session));
                    }
                    released.push(path);
                }
            }
        }
        // An unreadable record may hide a hold that was not released.
        let read_errors = holds.list_errors();
        if !released.is_empty() {
            Entry::new(Event::Released, actor, "hold", repo.location()).with_paths(released).append(&repo.state())?;
        } else if read_errors.is_empty() {
            console::print_stdout("no such hold");
        }
        Ok(report_problems(&read_errors))
    }

    /// A corrupt record has no readable id, so `--session` must be its key.
    fn remove_corrupt_record(&self, repo: &Repo, holds: &Holds) -> Option<Result<Exit>> {
        let key = SessionKey::try_from(self.session.clone()?).ok()?;
        Session::load(&repo.state(), &key).err()?;
        Some(holds.end_session(&key, EndMode::Final).map(|()| {
            console::print_stdout("removed the corrupt record");
            Exit::Clean
        }))
    }
}
