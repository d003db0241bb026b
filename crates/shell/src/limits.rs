//! The limits on analyzing one command line, and the record of those that were exceeded.

use std::cell::{Cell, RefCell};
use std::time::Instant;

/// A command line, here-documents included.
pub const MAX_COMMAND_BYTES: usize = 4 << 20;
/// The code of one command line, substitution or script, without comments and here-documents.
pub const MAX_CODE_BYTES: usize = 128 << 10;
/// A script, patch or list that is read from a file.
pub const MAX_FILE_BYTES: usize = 1 << 20;
/// Nested brackets, substitutions and compound commands in one source text.
pub const MAX_NESTING: usize = 32;
/// The tokens of one source text. A token's weight doubles with each enclosing `case`, as can the parser's time.
pub const MAX_WEIGHTED_TOKENS: usize = 1 << 18;
/// The dollar signs and backquotes in a here-document that is expanded.
pub const MAX_DOCUMENT_EXPANSIONS: usize = 10_000;
/// The parser's time also doubles with each bracket in an array subscript or a parameter expansion.
pub const MAX_SUBSCRIPT_BRACKETS: usize = 6;
/// The words and operators of one `[[ ]]` or `find` expression.
pub const MAX_EXPRESSION_WORDS: usize = 256;
/// Nested blocks, functions, wrappers and scripts during interpretation.
pub const MAX_RECURSION_DEPTH: usize = 64;
/// Scripts that run scripts.
pub const MAX_SCRIPT_DEPTH: usize = 8;
/// The words from one brace expansion, and the numbers in a PowerShell range.
pub const MAX_BRACE_WORDS: usize = 4096;
/// The unquoted braces and commas in one word.
pub const MAX_BRACE_DELIMITERS: usize = 256;
/// A value that is matched against a pattern, and a path.
pub const MAX_NAME_BYTES: usize = 4096;
/// The iterations of a PowerShell loop whose condition is known.
pub const MAX_LOOP_ITERATIONS: usize = 256;
/// A regular expression, or its replacement.
pub const MAX_REGEX_BYTES: usize = 256;
/// A file that PowerShell reads into a value.
pub const MAX_READ_VALUE_BYTES: u64 = 64 << 10;
/// Separate shell states after conditionals. Additional ones are merged, and differing values become unknown.
pub const MAX_STATES: usize = 4;

/// What is counted over the whole command line.
#[derive(Clone, Copy)]
pub enum Resource {
    Commands,
    Bytes,
    Entries,
    Effects,
}

impl Resource {
    fn limit(self) -> (usize, &'static str) {
        match self {
            Self::Commands => (20_000, "commands to follow"),
            Self::Bytes => (32 << 20, "bytes of expanded text"),
            Self::Entries => (50_000, "directory entries to read"),
            Self::Effects => (10_000, "effects"),
        }
    }
}

pub struct Budget {
    deadline: Instant,
    consumed: [Cell<usize>; 4],
    is_exhausted: Cell<bool>,
    unchecked: RefCell<Vec<String>>,
}

impl Budget {
    pub fn new(deadline: Instant) -> Self {
        Self { deadline, consumed: Default::default(), is_exhausted: Cell::new(false), unchecked: RefCell::default() }
    }

    /// Returns whether `amount` is within the budget. Exceeding `Resource::Entries` stops only directory reads.
    pub fn consume(&self, resource: Resource, amount: usize) -> bool {
        if self.is_exhausted.get() {
            return false;
        }
        let (consumed, (limit, unit)) = (&self.consumed[resource as usize], resource.limit());
        consumed.set(consumed.get().saturating_add(amount));
        if Instant::now() >= self.deadline {
            self.record_unchecked("the rest of the command: out of time".into());
        } else if consumed.get() <= limit {
            return true;
        } else if matches!(resource, Resource::Entries) {
            self.record_unchecked(format!("some files: over {limit} {unit}"));
            return false;
        } else {
            self.record_unchecked(format!("the rest of the command: over {limit} {unit}"));
        }
        self.is_exhausted.set(true);
        false
    }

    /// Records what was not analyzed, and why.
    pub fn record_unchecked(&self, description: String) {
        let mut unchecked = self.unchecked.borrow_mut();
        if unchecked.len() < 8 && !unchecked.contains(&description) {
            unchecked.push(description);
        }
    }

    pub fn into_unchecked(self) -> Vec<String> {
        self.unchecked.into_inner()
    }
}
