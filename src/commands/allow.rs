//! `gatepost allow`.

use gatepost_clients::actor;
use gatepost_console as console;
use gatepost_core::{Error, Result, files, paths, text};
use gatepost_gates::content::exceptions::{self, FILE_NAME};
use gatepost_repo::location::Location;
use gatepost_scan::Text;
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Exit, Fingerprint, Gate};

use super::run_if_person;

const FILE_HEADER: &str = "# Findings that gatepost lets through: a fingerprint and a reason on each line.\n";

#[derive(clap::Args)]
pub struct Allow {
    /// The fingerprint shown in brackets in a finding
    #[arg(required = true, value_name = "FINGERPRINT")]
    fingerprints: Vec<Fingerprint>,
    /// Why the finding is acceptable
    #[arg(long)]
    reason: String,
}

impl Allow {
    pub fn run(self) -> Result<Exit> {
        let location = Location::discover_or_fail(None)?;
        if self.fingerprints.iter().any(|fingerprint| fingerprint.gate == Gate::Leak) {
            return run_if_person(&location, "allow a leak", || self.add_exceptions(&location, Actor::Person));
        }
        self.add_exceptions(&location, actor::detect_actor(&location))
    }

    fn add_exceptions(&self, location: &Location, actor: Actor) -> Result<Exit> {
        let reason = gatepost_gates::leak::redact_text(&self.reason.split_whitespace().collect::<Vec<_>>().join(" "));
        if reason.is_empty() {
            return Err(Error::usage("the reason is empty"));
        }
        let root = super::require_current_worktree(location)?.root;
        let (file, state) = (paths::resolve_path(&root.join(FILE_NAME)), location.state());
        let _lock = state.acquire_lock("allow")?;
        let existing = files::read_file(&file)?.unwrap_or_default();
        files::append_to_file(&file, &self.encode_new_entries(&existing, &reason)?)?;
        if actor == Actor::Person {
            exceptions::record_accepted(
                &state,
                self.fingerprints.iter().copied().filter(|fingerprint| fingerprint.gate == Gate::Leak),
            )?;
        }
        console::print_stdout(format_args!(
            "listed in {}; commit that file to share the exception",
            text::format_path(&file)
        ));
        Entry::new(Event::Allowed, actor, "allow", location).with_reason(&reason).append(&state).map(|()| Exit::Clean)
    }

    /// Returns the bytes to append to `existing`, with its line ends and the encoding that its byte order mark declares.
    fn encode_new_entries(&self, existing: &[u8], reason: &str) -> Result<Vec<u8>> {
        let (mut listed, text) = (exceptions::parse_exceptions(existing)?, Text::decode(existing));
        if text.is_utf16() && !text.is_lossless() {
            return Err(Error::invalid_input(format!("{FILE_NAME} is not valid UTF-16")).hint("save it as UTF-8"));
        }
        let line_end = if text.as_str().contains("\r\n") { "\r\n" } else { "\n" };
        let unlisted = self.fingerprints.iter().filter(|&&candidate| listed.insert(candidate, String::new()).is_none());
        let entries: String = unlisted.map(|fingerprint| format!("{fingerprint} {reason}{line_end}")).collect();
        let prefix = match text.as_str().chars().next_back() {
            None => FILE_HEADER,
            Some(last) if last != '\n' && !entries.is_empty() => line_end,
            Some(_) => "",
        };
        Ok(text.encode(&format!("{prefix}{entries}")))
    }
}
