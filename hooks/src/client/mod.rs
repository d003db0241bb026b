//! The hook of every agent client, with one process for each event: reads the event, runs the gates, and replies.
//!
//! `failure` decides what an error means for the call. The exit status is always 0, and a pass has no decision: the
//! reply `allow` would skip the user's permission prompt.

mod checkpoints;
mod clones;
mod events;
mod failure;
mod hook_source;
mod identity;
mod reply;
mod reply_text;
mod request;
mod stop;
mod worktree_setup;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use gatepost_clients::{Call, Client, Event, TIMEOUT_SECONDS};
use gatepost_console as console;
use gatepost_coord::consent::RefusalId;
use gatepost_core::{Context, Error, Result};
use gatepost_repo::location::Location;
use hook_source::HookSource;
use request::Request;

use crate::agent::HookResponse;

/// Well below the client's timeout, after which the client would run the tool silently.
const HOOK_TIMEOUT: Duration = Duration::from_secs(TIMEOUT_SECONDS / 3);

/// What has been parsed of an event so far. It remains available after a check times out.
#[derive(Default)]
struct EventState {
    client: OnceLock<Client>,
    event: OnceLock<Option<Event>>,
    clones: OnceLock<Vec<Location>>,
    /// The id of the call, if it is about to run and can destroy work.
    discard: OnceLock<RefusalId>,
    /// The worktree that the session enters, if the client has just created it.
    new_worktree: OnceLock<Option<Location>>,
}

/// The body of `gatepost-collision-gate`.
pub fn main() -> ExitCode {
    let (event_state, hook_source) = (Arc::new(EventState::default()), HookSource::from_arguments());
    let registered_for = hook_source.as_ref().map_or(Client::DEFAULT, |hook_source| hook_source.registered_for);
    let response = run_with_timeout(HOOK_TIMEOUT, {
        let event_state = Arc::clone(&event_state);
        move || process_event(hook_source?, &event_state)
    });
    let mut response = response.unwrap_or_else(HookResponse::from_failure);
    if let Some(location) = event_state.new_worktree.get().cloned().flatten() {
        response.add_notices(Vec::from_iter(worktree_setup::set_up_worktree(location)));
    }
    // A payload that cannot be read may be a tool call.
    let event = event_state.event.get().copied().unwrap_or(Some(Event::PreToolUse));
    let client = event_state.client.get().copied().unwrap_or(registered_for);
    let should_block = event == Some(Event::PreToolUse) && failure::handle_errors(&mut response, &event_state, client);
    let reply = event.and_then(|event| reply::build_reply(client, event, &response, should_block));
    if let Some(reply) = reply.or_else(|| client.adapter().requires_reply().then(|| serde_json::json!({}))) {
        console::print_json_line(&reply);
    }
    ExitCode::SUCCESS
}

fn process_event(hook_source: HookSource, event_state: &EventState) -> Result<HookResponse> {
    let input = hook_source.registered_for.read_payload(std::io::stdin());
    if let Ok((client, _)) = &input {
        event_state.client.get_or_init(|| *client);
    }
    if !hook_source.should_respond(input.as_ref().ok()) {
        return Ok(HookResponse::default());
    }
    let (client, payload) = input?;
    let Some(event) = *event_state.event.get_or_init(|| payload.event) else { return Ok(HookResponse::default()) };
    let request = Request::decode(hook_source, client, event, payload)?;
    if event == Event::PreToolUse && request.may_discard() {
        event_state.discard.get_or_init(|| request.payload.build_refusal_id());
    }
    let (clones, mut response) = clones::find_clones(&request)?;
    let new_worktree = response.evaluation.record_if_error(worktree_setup::find_new_worktree(&request));
    event_state.new_worktree.get_or_init(|| new_worktree.flatten());
    response.extend(events::handle_event(&request, event_state.clones.get_or_init(|| clones)));
    if matches!(request.call, Call::Shell(_)) {
        response.user_notices.extend(response.refusal_id.as_ref().map(reply_text::format_override_notice));
    }
    Ok(response)
}

fn run_with_timeout<T: Send + 'static>(
    timeout: Duration,
    operation: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let panic_sender = sender.clone();
    console::set_panic_handler(move |error| _ = panic_sender.send(Err(error)));
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    thread.spawn(move || _ = sender.send(operation())).context(|| "cannot start a thread")?;
    receiver
        .recv_timeout(timeout)
        .map_err(|_| Error::timeout(format!("the check timed out after {} s", timeout.as_secs())))?
}
