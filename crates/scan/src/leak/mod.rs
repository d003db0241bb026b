//! Finds credentials and personal data: the user's home path, private words and IP addresses.
//!
//! The credential kinds are rows of a table ([`kinds`]). One pass finds the offsets where a row could match, and only
//! those are checked. No regular expression is compiled unless a `.gitleaks.toml` or non-ASCII private word needs one.

mod anchors;
mod catalog;
mod checksum;
mod context;
mod credentials;
mod encoded;
mod fixture;
mod forms;
mod gitleaks;
mod key_pattern;
mod kind;
mod lenient_base64;
mod mask;
mod overlap;
mod private;
mod projection;
mod randomness;
mod report;
mod table;

use std::collections::HashSet;
use std::convert::Infallible;

use crate::Text;
pub use context::{is_credential_store, is_settings_file};
use fixture::FixtureFilter;
pub use fixture::is_fixture_path;
use gitleaks::Gitleaks;
pub use gitleaks::ReadFile;
pub use kind::CredentialKind;
pub use mask::{find_masked_ranges, mask_credentials};
pub use private::parse_word_list;
use private::{HomePath, PrivateWords};
use report::Candidate;
pub use report::Leak;

pub const HOME_PATH: &str = "home-path";
pub const PRIVATE_WORD: &str = "private-word";
pub const IP_ADDRESS: &str = "ip-address";
pub const GITLEAKS_RULE: &str = "gitleaks-rule";

/// Every kind's violation and negative control are tested with each seed below this.
pub const TESTED_SEED_COUNT: u64 = 8;
/// The number of consecutive kinds whose samples the doctor writes to one file.
pub const KINDS_PER_TEST_FILE: usize = 16;

/// Every kind of credential that is built in.
pub fn kinds() -> &'static [CredentialKind] {
    &catalog::ALL_KINDS
}

/// Returns the credentials of the built-in kinds in `text`. `path` is as for [`Scanner::scan`].
pub fn find_credentials(path: &[u8], text: &Text) -> Vec<Leak> {
    // No `Scanner`: its regular expressions and Unicode tables would add a megabyte to the agent hook.
    let mut leaks = Vec::new();
    let find_candidates = |content: &str, _: &dyn Fn() -> bool| {
        Ok::<_, Infallible>(overlap::resolve_overlaps(content, find_built_in_candidates(path, content)))
    };
    let Ok(()) = scan_projections(text, find_candidates, &mut |leak| leaks.push(leak));
    leaks
}

/// What to look for besides the built-in kinds.
#[derive(Default)]
pub struct Options<'a> {
    /// The user's home directory. A generic one, such as `/root`, is ignored.
    pub home: Option<&'a str>,
    pub private_words: &'a [String],
    /// Whether to report routable IP addresses.
    pub report_addresses: bool,
    /// The content of the repository's `.gitleaks.toml`.
    pub gitleaks_toml: Option<&'a str>,
    /// The content of the repository's `.gitleaksignore`.
    pub gitleaks_ignore: Option<&'a str>,
    /// Reads the file that `extend.path` names.
    pub read_file: Option<ReadFile<'a>>,
}

/// Built once, then shared by any number of files and threads.
pub struct Scanner {
    home: Option<HomePath>,
    words: PrivateWords,
    report_addresses: bool,
    gitleaks: Gitleaks,
}

impl Scanner {
    /// Fails if the `.gitleaks.toml` is invalid. The error names the line or the rule.
    pub fn new(options: &Options) -> Result<Scanner, String> {
        Ok(Scanner {
            home: options.home.and_then(HomePath::new),
            words: PrivateWords::new(options.private_words)?,
            report_addresses: options.report_addresses,
            gitleaks: Gitleaks::load(options)?,
        })
    }

    /// One line for each unsupported setting in the `.gitleaks.toml`, for the caller to display.
    pub fn notes(&self) -> &[String] {
        self.gitleaks.notes()
    }

    /// Reports the leaks of one file in the order of the text.
    ///
    /// `path` is relative to the repository's root, and empty for a message. Fails if a pattern of the
    /// `.gitleaks.toml` that this file needs is invalid.
    pub fn scan(&self, path: &[u8], text: &Text, on_finding: &mut dyn FnMut(Leak)) -> Result<(), String> {
        self.scan_in_commit(None, path, text, on_finding)
    }

    /// [`Scanner::scan`], for a file in `commit`: a hexadecimal id, which the gitleaks configuration may exempt.
    pub fn scan_in_commit(
        &self,
        commit: Option<&str>,
        path: &[u8],
        text: &Text,
        on_finding: &mut dyn FnMut(Leak),
    ) -> Result<(), String> {
        scan_projections(text, |content, is_binary| self.find_candidates(commit, path, content, is_binary), on_finding)
    }

    fn find_candidates(
        &self,
        commit: Option<&str>,
        path: &[u8],
        content: &str,
        is_binary: &dyn Fn() -> bool,
    ) -> Result<Vec<Candidate<'_>>, String> {
        let mut candidates = find_built_in_candidates(path, content);
        self.gitleaks.apply_config(commit, path, content, &mut candidates)?;
        let mut candidates = overlap::resolve_overlaps(content, candidates);

        if let Some(home) = &self.home {
            home.find_candidates(content, &mut candidates);
        }
        self.words.find_candidates(content, is_binary, &mut candidates)?;
        if self.report_addresses {
            private::find_addresses(content, &mut candidates);
        }
        Ok(candidates)
    }
}

fn find_built_in_candidates<'a>(path: &[u8], content: &str) -> Vec<Candidate<'a>> {
    let fixtures = FixtureFilter::new(path, content);
    let mut candidates = Vec::new();
    credentials::find_candidates(path, content, &mut |candidate| candidates.push(candidate));
    encoded::find_encoded_credentials(content, &mut candidates);
    candidates.retain(|candidate| !fixtures.should_suppress(candidate));
    candidates
}

/// Reports the candidates of `text` and of its projections. `find_candidates` takes content, and whether it is binary.
fn scan_projections<'a, E>(
    text: &Text,
    find_candidates: impl Fn(&str, &dyn Fn() -> bool) -> Result<Vec<Candidate<'a>>, E>,
    on_finding: &mut dyn FnMut(Leak),
) -> Result<(), E> {
    let content = text.as_str();
    let mut candidates = find_candidates(content, &|| text.is_binary())?;
    let mut projected_starts = HashSet::new();
    for projection in projection::list_projections(text) {
        let projected = find_candidates(&projection.text, &|| false)?;
        let mapped = projected.into_iter().filter_map(|candidate| projection.map_back(candidate, content));
        // Both byte orders can match one value.
        candidates.extend(mapped.filter(|candidate| projected_starts.insert(candidate.range.start)));
    }
    report::emit_findings(content, candidates, on_finding);
    Ok(())
}
