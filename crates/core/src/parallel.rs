//! Parallel map over the available cores. Starts no thread for a job too small to benefit.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Starting a thread costs about as much as this many small items.
const ITEMS_PER_THREAD: usize = 24;

/// Calls `transform` on every item and returns the results in order. Each thread gets a clone of `thread_state`.
pub fn map_items<T: Sync, L: Clone + Send, R: Send>(
    items: &[T],
    thread_state: &L,
    transform: impl Fn(&L, &T) -> R + Sync,
) -> Vec<R> {
    map_on_threads(items.len() / ITEMS_PER_THREAD, items, thread_state, transform)
}

/// Like [`map_items`], for items that are each expensive enough to justify a thread.
pub fn map_expensive_items<T: Sync, L: Clone + Send, R: Send>(
    items: &[T],
    thread_state: &L,
    transform: impl Fn(&L, &T) -> R + Sync,
) -> Vec<R> {
    map_on_threads(items.len(), items, thread_state, transform)
}

/// Calls `background` on a new thread and `foreground` on this one, and returns both results.
pub fn join<B: Send, F>(background: impl FnOnce() -> B + Send, foreground: impl FnOnce() -> F) -> (B, F) {
    std::thread::scope(|scope| {
        let (handle, result) = (scope.spawn(background), foreground());
        (handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), result)
    })
}

fn map_on_threads<T: Sync, L: Clone + Send, R: Send>(
    max_threads: usize,
    items: &[T],
    thread_state: &L,
    transform: impl Fn(&L, &T) -> R + Sync,
) -> Vec<R> {
    let thread_count =
        if max_threads > 1 { std::thread::available_parallelism().map_or(1, usize::from).min(max_threads) } else { 1 };
    if thread_count < 2 {
        return items.iter().map(|item| transform(thread_state, item)).collect();
    }
    let (next_index, results) = (AtomicUsize::new(0), Vec::from_iter(items.iter().map(|_| Mutex::new(None))));
    let process_items = &|thread_state: &L| {
        let indices = std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed));
        for (item, result) in indices.map_while(|index| items.get(index).zip(results.get(index))) {
            if let Ok(mut result) = result.lock() {
                *result = Some(transform(thread_state, item));
            }
        }
    };
    let mut workers = (1..thread_count).map(|_| {
        let thread_state = thread_state.clone();
        Box::new(move || process_items(&thread_state)) as Worker
    });
    run_concurrently(&mut workers, &|| process_items(thread_state));
    results.into_iter().filter_map(|result| result.into_inner().ok()?).collect()
}

type Worker<'a> = Box<dyn FnOnce() + Send + 'a>;

/// It is not generic, so a binary has one copy of the code that starts threads. `process_rest` runs on this thread,
/// and also does the work of a thread that cannot start.
fn run_concurrently(workers: &mut dyn Iterator<Item = Worker>, process_rest: &dyn Fn()) {
    std::thread::scope(|scope| {
        workers.for_each(|worker| _ = std::thread::Builder::new().spawn_scoped(scope, worker));
        process_rest();
    });
}
