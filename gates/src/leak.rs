//! The `leak` gate checks new lines and commit messages for credentials and for this user's private data.
//!
//! It fails closed. It cannot see into archives or encrypted data, nor tell whether a key still works.

use std::path::PathBuf;

use gatepost_core::{Error, Result, env, files, text};
use gatepost_policy::{EffectivePolicy, LeakPolicy};
use gatepost_repo::Repo;
use gatepost_repo::state::StateDirectory;
use gatepost_scan::Text;
use gatepost_scan::leak::{self, Options, Scanner};
use gatepost_verdict::{Actor, Gate, RuleId, Severity};
use strum::VariantArray;

use crate::content::{Document, MatchSink, RuleMatch};
use crate::gate::{ContentCheck, GateChecks};
use crate::rule_test::{Policies, Push, PushHistory, RuleTest, TestCase, TestFile};

const GITLEAKS_FILE: &str = ".gitleaks.toml";
const GITLEAKS_IGNORE_FILE: &str = ".gitleaksignore";
const WORDS_FILE: &str = "private-words.txt";

/// The rules that are not a kind of credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub enum Rule {
    HomePath,
    PrivateWord,
    IpAddress,
    Gitleaks,
}

pub(crate) struct LeakGate;

impl GateChecks for LeakGate {
    fn content_check(&self) -> Option<ContentCheck> {
        Some(check_document)
    }

    fn build_rule_tests(&self, policies: &Policies) -> Vec<RuleTest> {
        let rule_tests = Rule::VARIANTS.iter().map(|&rule| build_rule_test(rule, policies));
        build_credential_tests().chain(rule_tests).chain(build_message_and_push_tests(policies)).collect()
    }
}

/// The scanner for this user and this clone.
pub fn build_scanner(repo: Option<&Repo>, effective_policy: &EffectivePolicy) -> Result<Scanner> {
    let settings = &effective_policy.policy.leak;
    let private_words = load_private_words(settings, repo.map(Repo::state).as_ref())?;
    let read_text = |name: &str| -> Result<Option<String>> {
        let bytes = repo.map(|repo| effective_policy.read_root_config_file(repo, name)).transpose()?.flatten();
        Ok(bytes.map(|bytes| Text::decode(&bytes).as_str().to_owned()))
    };
    let (gitleaks_toml, gitleaks_ignore) = (read_text(GITLEAKS_FILE)?, read_text(GITLEAKS_IGNORE_FILE)?);
    let read_file = |name: &str| read_text(name).map_err(|error| error.to_string());
    let home = env::home_dir();
    let options = Options {
        home: home.as_ref().and_then(|home| home.to_str()),
        private_words: &private_words,
        report_addresses: settings.addresses,
        gitleaks_toml: gitleaks_toml.as_deref(),
        gitleaks_ignore: gitleaks_ignore.as_deref(),
        read_file: Some(&read_file),
    };
    Scanner::new(&options).map_err(|cause| Error::new(text::escape_and_truncate(cause, 400)))
}

fn load_private_words(settings: &LeakPolicy, state: Option<&StateDirectory>) -> Result<Vec<String>> {
    let configured_path = settings.words_file.as_deref().unwrap_or(WORDS_FILE);
    let file: Option<PathBuf> = match configured_path.strip_prefix("~/") {
        Some(rest) => env::home_dir().map(|home| home.join(rest)),
        None => state.map(|state| state.join(configured_path)),
    };
    let bytes = file.as_deref().map(files::read_file).transpose()?.flatten().unwrap_or_default();
    let file = file.map_or_else(|| text::quote_name(configured_path), |file| text::format_path(&file));
    let words = leak::parse_word_list(Text::decode(&bytes).as_str())
        .map_err(|line| Error::new(format!("{file} line {line} is not valid UTF-8")).hint("save it as UTF-8"))?;
    if words.len() < settings.min_words {
        let (actual, minimum) = (text::format_count(words.len(), "private word"), settings.min_words);
        return Err(Error::new(format!("{file} has {actual}, and leak.minWords asks for {minimum}"))
            .hint("write one on each line"));
    }
    Ok(words)
}

fn check_document(document: &Document, sink: &mut MatchSink) -> Result<()> {
    let Some(scanner) = document.settings.leak_scanner else { return Ok(()) };
    let commit = document.commit().map(|id| id.to_string());
    let result = scanner.scan_in_commit(commit.as_deref(), document.path().as_bytes(), document.text, &mut |leak| {
        let rule_match = RuleMatch {
            fingerprint_rule: RuleId::new(Gate::Leak, leak.fingerprint_rule),
            last_line: leak.last_line,
            value: Some(&leak.secret),
            ..RuleMatch::new(RuleId::new(Gate::Leak, leak.rule), Severity::Deny, leak.line, leak.column)
        };
        sink.report_match(RuleMatch { is_waived: leak.waived_inline, ..rule_match }, || (leak.message.clone(), None));
    });
    result.map_err(|cause| Error::new(text::escape_and_truncate(cause, 400)))
}

/// Returns `text` with each credential replaced by `REDACTED`, or `None` if it has none.
pub(crate) fn redact_with_scanner(scanner: &Scanner, text: &[u8]) -> Option<String> {
    let (text, mut leaks) = (Text::decode(text), Vec::new());
    // Only the built-in rules matter here, and those cannot fail.
    let _ = scanner.scan(b"", &text, &mut |leak_match| leaks.push(leak_match));
    leaks.retain(|leak_match| leak::kinds().iter().any(|kind| kind.id() == leak_match.rule));
    (!leaks.is_empty()).then(|| replace_secrets(text.as_str(), &leaks))
}

/// Redacts credentials from user-supplied `text` before it is logged.
pub fn redact_text(text: &str) -> String {
    // A command line has unquoted values, which the scanner accepts only in a settings file.
    replace_secrets(text, &leak::find_credentials(b".env", &Text::decode(text.as_bytes())))
}

fn replace_secrets(text: &str, leaks: &[leak::Leak]) -> String {
    const REPLACEMENT: &str = "REDACTED";
    // An encoded value does not appear literally in the text, so the whole text is replaced.
    if leaks.iter().any(|leak| !text.contains(&leak.secret)) {
        return REPLACEMENT.to_owned();
    }
    leaks.iter().fold(text.to_owned(), |redacted, leak| redacted.replace(&leak.secret, REPLACEMENT))
}

const TEST_PRIVATE_WORD: &str = "Proofington";

/// The files that the rule tests need in a scratch repository: one to commit on trunk, one for the state directory.
pub fn build_test_support_files() -> (TestFile, TestFile) {
    let rule = "[[rules]]\nid = \"doctor\"\nregex = '''doctor-\\d{8}\\b'''\nkeywords = [\"doctor-\"]\n";
    (TestFile::new(GITLEAKS_FILE.to_owned(), rule), TestFile::new(WORDS_FILE.to_owned(), TEST_PRIVATE_WORD))
}

fn build_test_for_rule(name: &'static str, test_case: impl FnOnce(RuleId) -> TestCase) -> RuleTest {
    let rule = RuleId::new(Gate::Leak, name);
    RuleTest { rule, actor: Actor::Person, severity: Severity::Deny, test_case: test_case(rule) }
}

/// The scan's own tests try every seed in this range.
fn pick_seed() -> u64 {
    u64::from(std::process::id()) % leak::TESTED_SEED_COUNT
}

/// Tests one credential kind in a commit message and in a push, since other hooks scan those.
fn build_message_and_push_tests(policies: &Policies) -> Vec<RuleTest> {
    let Some(kind) = leak::kinds().first() else { return Vec::new() };
    let (violation, negative_control) =
        (kind.generate_violation(pick_seed()), kind.generate_negative_control(pick_seed()));
    let destination = policies.find_unprotected_branch().unwrap_or("refs/doctor/topic");
    let push = |text: &String| Push {
        destination: destination.to_owned(),
        history: PushHistory::FastForward,
        transient_content: Some(text.clone()),
    };
    let test_cases = [
        TestCase::Push { violation: push(&violation), negative_control: push(&negative_control) },
        TestCase::Message { violation, negative_control },
    ];
    test_cases.into_iter().map(|test_case| build_test_for_rule(kind.id(), |_| test_case)).collect()
}

/// Builds one test per credential kind, with keys generated anew on each run. Consecutive tests share a file.
fn build_credential_tests() -> impl Iterator<Item = RuleTest> {
    let seed = pick_seed();
    leak::kinds().chunks(leak::KINDS_PER_TEST_FILE).flat_map(move |kinds| {
        let violations: String = kinds.iter().map(|kind| kind.generate_violation(seed)).collect();
        let negative_controls: String = kinds.iter().map(|kind| kind.generate_negative_control(seed)).collect();
        let first_rule = RuleId::new(Gate::Leak, kinds[0].id());
        kinds.iter().map(move |kind| {
            build_test_for_rule(kind.id(), |_| {
                TestCase::from_file_contents("doctor", first_rule, "txt", &violations, &negative_controls)
            })
        })
    })
}

fn build_rule_test(rule: Rule, policies: &Policies) -> RuleTest {
    let home = policies.home_directory;
    let (name, violation, negative_control) = match rule {
        Rule::HomePath => (leak::HOME_PATH, format!("cache = {home}/cache"), format!("cache = {home}2/cache")),
        Rule::PrivateWord => {
            (leak::PRIVATE_WORD, format!("for {TEST_PRIVATE_WORD} only"), format!("for {TEST_PRIVATE_WORD}shire only"))
        }
        Rule::IpAddress => (leak::IP_ADDRESS, format!("host = {}.184.216.34", 93), "host = 192.0.2.34".to_owned()),
        Rule::Gitleaks => (leak::GITLEAKS_RULE, format!("id: doctor-{}", 40_718_265), "id: doctor-407182".to_owned()),
    };
    build_test_for_rule(name, |id| {
        if rule == Rule::IpAddress && !policies.person.policy.leak.addresses {
            return TestCase::NotApplicable("the policy does not ask for addresses".to_owned());
        }
        TestCase::from_file_contents("doctor", id, "txt", &violation, &negative_control)
    })
}
