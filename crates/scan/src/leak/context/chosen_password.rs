//! Distinguishes a password that a person chose from placeholders, references and development defaults.

use crate::leak::randomness;
use crate::line_context::is_listed;

/// Defaults and keywords. They also count with digits or punctuation around them, and with digits for letters.
const DEFAULT_WORDS: &str = "admin administrator root toor user username guest default dev devel development local \
    localhost demo app pass pwd postgres postgresql mysql mariadb mongo mongodb redis rabbit rabbitmq minio minioadmin \
    elastic oracle tiger sa docker vagrant homestead sail laravel django rails symfony wordpress keycloak grafana \
    airflow neo android anonymous letmein welcome null nil none empty blank undefined true false yes no on off enabled disabled \
    required optional prompt ask auto string str text bool boolean hidden masked unused unknown todo tbd fixme foo bar \
    baz abc xyz value key keyboardcat opensesame sesame plain basic md sha bcrypt utf base masterkey";
/// A value with one of these words is an instruction to the reader.
const INSTRUCTION_WORDS: &str = "my the a an some here enter set put add not no todo fill me goes pass pwd pw key \
    strong secure insecure unsafe random generate generated dev local demo default";
const REFERENCE_MARKERS: &str = "${ $( {{ #{ %( %s %{ ** .. :// -> :: ENC( ENC[ xxx XXX";

/// For a position that holds nothing but passwords, so that a plain word counts.
pub(super) fn is_stored_password(value: &str) -> bool {
    value.len() >= 6 && !is_reference(value) && !is_placeholder(value)
}

/// For a position that may also hold labels and names. The password must mix letters with digits or symbols.
pub(super) fn is_mixed_password(value: &str) -> bool {
    let is_version =
        value.trim_start_matches(['^', '~', '>', '=', 'v']).split_once('.').is_some_and(|(major, rest)| {
            major.bytes().all(|byte| byte.is_ascii_digit()) && rest.starts_with(|c: char| c.is_ascii_digit())
        });
    // `db-login-v2` and `var.login1` name a secret.
    let is_name = value.contains(['-', '_', '.', '/', ':'])
        && value.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'/' | b':'));
    value.len() >= 8
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && value.trim_end_matches('!').contains(|c: char| c.is_ascii_digit() || "!@#$%^&*".contains(c))
        && !is_version
        && !is_name
        && is_stored_password(value)
}

fn is_reference(value: &str) -> bool {
    let is_constant_name = value.contains('_') && !value.contains(|c: char| c.is_ascii_lowercase());
    let is_enclosed = ["%%", "@@", "__", "##", "()", "``"].iter().any(|pair| {
        let (opening, closing) = pair.split_at(1);
        value.starts_with(opening) && value.ends_with(closing)
    });
    let is_tag = value.starts_with(['!', '&', '*', '@', ':']) && !value.contains(|c: char| c.is_ascii_digit());
    value.starts_with(['$', '<', '{', '[', '/', '\\', '`'])
        || ["./", "~/", "--", "env:", "file:", "vault:", "arn:"].iter().any(|prefix| value.starts_with(prefix))
        || is_constant_name
        || is_enclosed
        || is_tag
        || value.ends_with([')', '}', '>', ']']) && value.contains(['(', '{', '<', '['])
        || REFERENCE_MARKERS.split(' ').any(|marker| value.contains(marker))
}

fn is_placeholder(value: &str) -> bool {
    let is_not_letter = |c: char| !c.is_alphabetic();
    let core = value.trim_matches(is_not_letter);
    let decoded: String = core.chars().map(decode_letter_substitution).collect();
    let is_repeated_default = |(first, second): (&str, &str)| first == second && is_listed(first, DEFAULT_WORDS);
    value == "hunter2"
        || value.split(' ').count() > 2
        || randomness::is_dummy(value)
        || randomness::has_dummy_word(&decoded)
        || decoded.contains("pass")
        || core.ends_with("pwd")
        || is_listed(&decoded, DEFAULT_WORDS)
        || decoded.split_at_checked(decoded.len() / 2).is_some_and(is_repeated_default)
        || (!core.is_empty() && core.split(is_not_letter).all(|word| word.is_empty() || is_listed(word, DEFAULT_WORDS)))
        || core.split([' ', '-', '_']).any(|word| is_listed(word, INSTRUCTION_WORDS))
}

/// Maps `P@ssw0rd` to `password`.
fn decode_letter_substitution(character: char) -> char {
    match character {
        '@' | '4' => 'a',
        '3' => 'e',
        '1' => 'i',
        '0' => 'o',
        '$' | '5' => 's',
        _ => character.to_ascii_lowercase(),
    }
}

/// Whether `context` names a host that only documentation or a developer's own machine has.
pub(super) fn mentions_disposable_host(context: &str) -> bool {
    mentions_local_host(context) || context.contains("example.")
}

pub(super) fn mentions_local_host(context: &str) -> bool {
    ["localhost", "127.0.0.1", "(local", "=.;"].iter().any(|host| context.contains(host))
}

/// Whether `context` also names the account of `password`, and `password` is not derived from another setting.
pub(super) fn is_beside_account(context: &str, password: &str) -> bool {
    let context = context.to_ascii_lowercase();
    let stem = password.trim_matches(|c: char| !c.is_ascii_alphabetic()).to_ascii_lowercase();
    ["user", "login", "admin"].iter().any(|word| context.contains(word))
        && context.matches(stem.split('-').next().unwrap_or_default()).count() == 1
        && !mentions_local_host(&context)
}

/// Whether `context` configures a mail server, a hosted database or a CI job's deployment provider.
pub(super) fn mentions_external_service(context: &str) -> bool {
    let is_service_host = |line: &str| {
        let line = line.to_ascii_lowercase();
        ["host", "jdbc:"].iter().any(|word| line.contains(word))
            && !line.contains("http")
            && mentions_public_host(&line)
    };
    context.lines().any(is_service_host) || (context.contains("deploy:") && context.contains("provider:"))
}

/// Whether `context` has a setting whose value is a host on the internet.
pub(super) fn mentions_public_host(context: &str) -> bool {
    let is_host_setting = |line: &str| {
        let name = line.split(['=', ':']).next().unwrap_or_default().to_ascii_lowercase();
        ["host", "server", "url"].iter().any(|word| name.contains(word))
            && [".com", ".net", ".org", ".io"].iter().any(|domain| line[name.len()..].contains(domain))
    };
    context.lines().any(is_host_setting) && !mentions_local_host(context)
}
