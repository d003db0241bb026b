//! Decides whether the literal that belongs to a name is a credential.

use super::chosen_password::{
    is_beside_account, is_mixed_password, is_stored_password, mentions_disposable_host, mentions_external_service,
    mentions_public_host,
};
use super::file_role::FileRole;
use super::literal::{self, Literal};
use super::{ScannedText, Syntax};
use crate::leak::credentials::KindMatch;
use crate::leak::forms::assignment::{self, Assignment};
use crate::leak::forms::{ValueMatch, issuer};
use crate::leak::{lenient_base64, randomness};
use crate::line_context;

/// Django generates 50 characters, WordPress 64.
const MIN_FRAMEWORK_KEY_LENGTH: usize = 40;
const CONNECTION_KEYWORDS: [&str; 7] = ["server=", "host=", "data source=", "jdbc:", "dsn=", "user id=", "uid="];
/// Secrets that a person may choose. Other names that end in `secret` often refer to a Kubernetes Secret.
const CHOSEN_SECRET_NAMES: &str = "jwt_secret session_secret cookie_secret token_secret app_secret shared_secret";
/// How far from a password its host and user are searched.
const LOGIN_CONTEXT_BYTES: usize = 160;

/// Matches the literal for the name that ends at `name_end`.
pub(in crate::leak) fn match_name(scanned: &ScannedText, name_end: usize) -> Option<KindMatch> {
    let literal = literal::parse_literal(scanned, name_end)?;
    let to_match = |syntax: Syntax| syntax.attach_kind(ValueMatch::new_allowed_in_fixtures(literal.range.clone()));
    classify_structured_value(scanned, &literal)
        .and_then(to_match)
        .or_else(|| match_generated_key(scanned, &literal))
        .or_else(|| classify_password(scanned, &literal).and_then(to_match))
}

fn match_generated_key(scanned: &ScannedText, literal: &Literal) -> Option<KindMatch> {
    let &Literal { name, value, ref range, is_quoted, .. } = literal;
    if value.len() < issuer::MIN_KEY_LENGTH
        || !assignment::has_key_characters(value)
        || !value.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
        || (!is_quoted && assignment::is_expression(value.as_bytes()))
        || !name.may_name_key()
        || randomness::is_mostly_words(value)
    {
        return None;
    }
    let assignment = Assignment { name, value, range: range.clone() };
    issuer::match_key(scanned.text, &name, range).or_else(|| {
        // Unquoted, these characters are operators or separate fields.
        if !is_quoted && value.contains([':', '|', ',', '(', '[', '{', '&', '>']) {
            return None;
        }
        assignment.match_any_kind().or_else(|| {
            let is_secret = if scanned.role() == FileRole::CredentialStore {
                assignment::is_plausible_secret(value)
            } else {
                value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_=+/".contains(&byte))
                    && (assignment::is_plausible_secret(value) || is_random_number(value))
                    && issuer::has_issuer(&name)
            };
            assignment.to_generic_match().filter(|_| is_secret)
        })
    })
}

fn is_random_number(value: &str) -> bool {
    value.len() >= 16
        && value.bytes().all(|byte| byte.is_ascii_digit())
        && !randomness::has_regular_sequence(value.as_bytes())
}

fn classify_structured_value(scanned: &ScannedText, literal: &Literal) -> Option<Syntax> {
    let &Literal { name, value, name_start, .. } = literal;
    if value.len() >= MIN_FRAMEWORK_KEY_LENGTH {
        let is_defined_key =
            is_in_define_call(scanned, name_start) && (name.ends_with("key") || name.ends_with("salt"));
        if (is_defined_key || name.ends_with("secret_key")) && is_symbol_rich_key(value) {
            return Some(Syntax::FrameworkKey);
        }
        if ["mnemonic", "seed_phrase", "recovery_phrase"].iter().any(|suffix| name.ends_with(suffix)) {
            return is_mnemonic(value).then_some(Syntax::Mnemonic);
        }
    }
    if matches!(name.as_str(), "auth" | "_auth") {
        let login = decode_value(value)?;
        let (user, password) = login.split_once(':')?;
        return (user != password && is_stored_password(password)).then_some(Syntax::RegistryLogin);
    }
    // A Secret's values are padded base64.
    let is_encoded_password = value.len() % 4 == 0
        && name.is_login_password_name()
        && decode_value(value).is_some_and(|password| is_stored_password(&password));
    (is_encoded_password && scanned.is_kubernetes_secret()).then_some(Syntax::KubernetesSecret)
}

fn decode_value(value: &str) -> Option<String> {
    lenient_base64::decode_text(value.trim_end_matches('=')).filter(|decoded| decoded.is_ascii())
}

fn is_symbol_rich_key(value: &str) -> bool {
    value.is_ascii()
        && randomness::count_distinct_bytes(value.as_bytes()) >= 24
        && value.matches(' ').count() <= 4
        && value.matches(|c| "!@#$%^&*()".contains(c)).count() >= 2
        && randomness::is_random(value)
        && !value.starts_with("django-insecure-")
        && !value.starts_with("${")
        && !value.starts_with("$(")
}

/// A BIP 39 phrase has 12 to 24 words of 3 to 8 letters. The published test phrases repeat one word.
fn is_mnemonic(value: &str) -> bool {
    let words: Vec<_> = value.split(' ').collect();
    let is_word = |word: &&str| {
        (3..=8).contains(&word.len())
            && word.bytes().all(|byte| byte.is_ascii_lowercase())
            && !line_context::is_listed(word, "the and your words")
    };
    let count_repeats = || words.iter().enumerate().filter(|(index, word)| words[..*index].contains(word)).count();
    matches!(words.len(), 12 | 15 | 18 | 21 | 24) && count_repeats() <= 2 && words.iter().all(is_word)
}

fn is_in_define_call(scanned: &ScannedText, name_start: usize) -> bool {
    scanned.text[..name_start]
        .strip_suffix(['"', '\''])
        .is_some_and(|before| before.strip_suffix(' ').unwrap_or(before).ends_with("define("))
}

/// Whether `literal` is a string that a user's startup file or history assigns to a variable.
fn is_personal_setting(scanned: &ScannedText, literal: &Literal) -> bool {
    let before = &scanned.text[..literal.name_start];
    scanned.is_personal_file() && (before.ends_with("export ") || (literal.is_quoted && !before.ends_with("alias ")))
}

fn classify_password(scanned: &ScannedText, literal: &Literal) -> Option<Syntax> {
    let &Literal { name, value, name_start, is_quoted, is_paired, .. } = literal;
    let is_store = scanned.role() == FileRole::CredentialStore;
    let is_setting_value =
        || scanned.role().has_unquoted_strings() || (is_quoted && scanned.role() == FileRole::ConfigCode);
    if !name.is_login_password_name() {
        let is_chosen_secret = || {
            (name.as_str() == "secret" && scanned.path.ends_with(".conf"))
                || CHOSEN_SECRET_NAMES.split(' ').any(|suffix| name.ends_with(suffix))
        };
        let is_stored_secret = (is_store || (is_setting_value() && is_chosen_secret()))
            && name.is_secret_name()
            && is_mixed_password(value);
        return (is_stored_secret && !assignment::has_ignored_prefix(value)).then_some(Syntax::Setting);
    }
    if name.as_str() == "password" && literal::is_netrc_entry(scanned, name_start) {
        let is_real_host = is_store || !mentions_disposable_host(scanned.slice_around(name_start, LOGIN_CONTEXT_BYTES));
        return (is_real_host && is_stored_password(value)).then_some(Syntax::Netrc);
    }
    if scanned.role().has_unquoted_strings()
        && value.len() % 4 == 0
        && decode_value(value).is_some_and(|decoded| !is_stored_password(&decoded))
    {
        return None;
    }
    let context = scanned.slice_around(name_start, LOGIN_CONTEXT_BYTES);
    // Firefox's ciphertext starts with a run of zeros, like a placeholder.
    if is_store && name.ends_with("encrypted_password") && value.len() >= MIN_FRAMEWORK_KEY_LENGTH {
        return Some(Syntax::Setting);
    }
    let is_plain_word_accepted = || {
        // `db-login-v2` names a secret, and `amber-otter-41` is one.
        let is_phrase = value.rsplit_once('-').is_some_and(|(words, number)| {
            words.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
                && number.parse::<u16>().is_ok_and(|it| it > 9)
        });
        let has_login = || mentions_public_host(context) || is_beside_account(context, value);
        is_store
            || ((is_phrase || value.bytes().all(|byte| byte.is_ascii_alphanumeric()))
                && !name.has_non_secret_word()
                && (is_in_define_call(scanned, name_start)
                    || (is_setting_value() && has_login())
                    || is_personal_setting(scanned, literal)))
    };
    // A development password is often the name of the user or of the database.
    let is_repeated_name = || !value.contains(|c: char| c.is_ascii_digit()) && context.matches(value).count() > 1;
    if !is_mixed_password(value) || is_store {
        return (is_plain_word_accepted() && is_stored_password(value) && !is_repeated_name())
            .then_some(Syntax::Setting);
    }
    if name.has_non_secret_word() {
        return None;
    }
    let is_remote = !mentions_disposable_host(context);
    let line = line_context::slice_before(scanned.text, name_start).to_ascii_lowercase();
    let is_in_connection_string = scanned.text[name_start + name.as_str().len()..].starts_with('=')
        && line.trim_end_matches(' ').ends_with([';', '&', '?'])
        && CONNECTION_KEYWORDS.iter().any(|keyword| line.contains(keyword));
    if is_in_connection_string {
        return is_remote.then_some(Syntax::ConnectionString);
    }
    if name.as_str().starts_with("--") {
        return is_remote.then_some(Syntax::CommandLine);
    }
    let has_login_fields = || {
        let context = context.to_ascii_lowercase();
        context.contains("user") && (context.contains("host") || context.contains("server"))
    };
    let is_setting = match scanned.role() {
        FileRole::CredentialStore | FileRole::Config => true,
        FileRole::ConfigCode => is_quoted,
        FileRole::Disposable if is_remote && mentions_external_service(context) => true,
        FileRole::Disposable | FileRole::Other => is_remote && (is_paired || (is_quoted && has_login_fields())),
    };
    (is_setting || is_in_define_call(scanned, name_start)).then_some(Syntax::Setting)
}
