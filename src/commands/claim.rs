//! `gatepost claim`.

use gatepost_console as console;
use gatepost_coord::claims::{ClaimKey, ClaimOutcome, Claims, ForceMode};
use gatepost_coord::owner::OwnerLocation;
use gatepost_core::Result;
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Exit};

use super::{CommandContext, parse_note, report_problems};

#[derive(clap::Subcommand)]
pub enum Claim {
    /// Claim a work item for this worktree; exit 1 if another has it
    Take {
        /// The item's name in commit subjects, such as "adr#12"
        key: ClaimKey,
        /// A description of the work, visible to others
        #[arg(long, value_parser = parse_note, allow_hyphen_values = true)]
        note: Option<String>,
        /// Take the claim from its holder. An agent may do so only if the holder's worktree was removed
        #[arg(long)]
        force: bool,
    },
    /// Release a claim
    Release {
        key: ClaimKey,
        /// Release another worktree's claim. An agent may do so only if that worktree was removed
        #[arg(long)]
        force: bool,
    },
    /// Show every claim
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Claim {
    pub fn run(self) -> Result<Exit> {
        let context = CommandContext::open()?;
        if !matches!(self, Self::List { .. }) {
            super::require_writable_state(context.repo.location())?;
        }
        let claims = Claims::new(&context.repo, &context.effective_policy);
        let to_force_mode = |force| match (force, context.actor) {
            (false, _) => ForceMode::Never,
            (true, Actor::Agent) => ForceMode::IfOwnerRemoved,
            (true, Actor::Person) => ForceMode::Always,
        };
        match self {
            Self::Take { key, note, force } => report_outcome(
                &context,
                claims.acquire_claim(&key, note.as_deref(), to_force_mode(force))?,
                format!("claimed {key}"),
            ),
            Self::Release { key, force } => match claims.release_claim(&key, to_force_mode(force))? {
                ClaimOutcome::Done(None) => {
                    report_outcome(&context, ClaimOutcome::Done(None), format!("nobody has a claim on {key}"))
                }
                outcome => report_outcome(&context, outcome, format!("released {key}")),
            },
            Self::List { json } => list_claims(&claims, json),
        }
    }
}

fn report_outcome(context: &CommandContext, outcome: ClaimOutcome, message: String) -> Result<Exit> {
    match outcome {
        ClaimOutcome::Refused(holder) => {
            let who = if holder.owner_location == OwnerLocation::Gone { "anyone" } else { "only a person" };
            console::print_stderr(format_args!("gatepost: {holder}; {who} may end that claim with --force"));
            Ok(Exit::Refused)
        }
        ClaimOutcome::Done(Some(previous)) if previous.owner_location != OwnerLocation::Here => {
            let holder = previous.claim.owner.describe(previous.owner_location);
            console::print_stdout(format_args!("{message}, which was held by {holder}"));
            let entry = Entry::new(Event::Forced, context.actor, "claim", context.repo.location());
            entry.with_reason(&format!("{message} from {holder}")).append(&context.repo.state()).map(|()| Exit::Clean)
        }
        ClaimOutcome::Done(_) => {
            console::print_stdout(message);
            Ok(Exit::Clean)
        }
    }
}

fn list_claims(claims: &Claims, json: bool) -> Result<Exit> {
    claims.refresh_from_remote()?;
    let (statuses, read_errors) = claims.list_claims()?;
    if json {
        console::print_json(&statuses)?;
    } else if statuses.is_empty() && read_errors.is_empty() {
        console::print_stdout("No claims.");
    } else {
        statuses.iter().for_each(console::print_stdout);
    }
    Ok(report_problems(&read_errors))
}
