//! Turns a panic (a library's, on corrupt data) into an error without unwinding, so that the caller's fail-open or
//! fail-closed mode applies in a build with `panic = "abort"`. No destructor runs, as after a kill.

use std::panic::PanicHookInfo;
use std::sync::{Mutex, Once, PoisonError};
use std::{process, thread};

use gatepost_core::{Error, text};

type Handler = Box<dyn FnOnce(Error) + Send>;

static HANDLER: Mutex<Option<Handler>> = Mutex::new(None);

/// The exit code that Rust gives a panic.
const PANIC_EXIT_CODE: i32 = 101;

/// Replaces the function that receives the next panic of any thread. It must end the process, or tell the main thread:
/// the thread that panicked never continues.
pub fn set_panic_handler(handler: impl FnOnce(Error) + Send + 'static) {
    static SET_HOOK: Once = Once::new();
    SET_HOOK.call_once(|| std::panic::set_hook(Box::new(handle_panic)));
    *HANDLER.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(handler));
}

fn handle_panic(panic: &PanicHookInfo) {
    let message = text::escape_and_truncate(panic.payload_as_str().unwrap_or("no message"), 200);
    let handler = HANDLER.lock().unwrap_or_else(PoisonError::into_inner).take();
    if let Some(handler) = handler {
        handler(Error::internal(format!("internal error: {message}")));
    }
    if thread::current().name() == Some("main") {
        process::exit(PANIC_EXIT_CODE);
    }
    loop {
        thread::park();
    }
}
