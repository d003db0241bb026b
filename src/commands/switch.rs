//! `gatepost off` and `gatepost on`.

use gatepost_console as console;
use gatepost_core::{Error, Result};
use gatepost_repo::location::Location;
use gatepost_repo::state::StateDirectory;
use gatepost_verdict::log::{Entry, Event};
use gatepost_verdict::{Actor, Exit};

use super::run_if_person;

pub fn disable_gates() -> Result<Exit> {
    set_switch(
        Event::Off,
        StateDirectory::disable_gates,
        "The gates are off in every worktree of this clone, until `gatepost on`.",
    )
}

pub fn enable_gates() -> Result<Exit> {
    set_switch(Event::On, StateDirectory::enable_gates, "The gates are switched on. `gatepost doctor` tests them.")
}

fn set_switch(event: Event, apply: fn(&StateDirectory) -> Result<()>, confirmation: &str) -> Result<Exit> {
    let location = Location::discover_or_fail(None)?;
    let state = location.state();
    if !state.path().exists() && event == Event::On {
        return Err(Error::usage("gatepost is not installed in this clone").hint("run `gatepost install`"));
    }
    run_if_person(&location, "switch the gates off or on", || {
        apply(&state)?;
        console::print_stdout(confirmation);
        Entry::new(event, Actor::Person, "switch", &location).append(&state).map(|()| Exit::Clean)
    })
}
