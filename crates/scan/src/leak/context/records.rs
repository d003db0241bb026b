//! Credentials without a name: fields of colon-separated records, and files that hold a single value.

use super::chosen_password::{is_stored_password, mentions_disposable_host};
use super::{ScannedText, Syntax};
use crate::leak::credentials::KindMatch;
use crate::leak::forms::ValueMatch;
use crate::leak::randomness;
use crate::line_context::{self, is_listed};

pub(super) const HASH_PREFIXES: &str = "$1$|$2a$|$2b$|$2y$|$5$|$6$|$y$|$apr1$|$argon2|$P$|{SHA}|{SSHA}";
const MIN_HASH_LENGTH: usize = 22;
pub(super) const SINGLE_VALUE_FILE_NAMES: &str = "master.key .vault-token .vault_pass .vault_pass.txt .vault-pass .vault_password \
    vault_pass.txt .erlang.cookie secret.key secret_key .secret_key secret_key.txt .secret .token .password \
    .vault-password vault-password.txt password.txt db_password.txt .jwt_secret token.txt .api_key api_key.txt";

/// OpenVPN's `auth-user-pass` files have the user on the first line and the password on the second.
const VPN_LOGIN_FILE_NAMES: &str = "auth.txt pass.txt login.txt login.conf credentials credentials.txt";
const STATIC_KEY_DIGIT_COUNT: usize = 512;

/// Returns the credential in one line of a file, as a slice of that line.
type RecordMatcher = fn(&str) -> Option<&str>;

/// Returns the format of the file `name`, if it has one login on each line.
pub(super) fn find_record_format(name: &str) -> Option<(Syntax, RecordMatcher)> {
    Some(match name {
        ".pgpass" | "pgpass.conf" => (Syntax::Pgpass, extract_pgpass_password),
        ".htpasswd" | "htpasswd" | ".htdigest" => (Syntax::PasswordHash, |line| Some(line.rsplit_once(':')?.1)),
        "sasl_passwd" | "rsyncd.secrets" | "passwd.client" | ".passwd-s3fs" => {
            (Syntax::Setting, |line| Some(line.rsplit_once(':')?.1))
        }
        // PgBouncer: `"user" "password"`. IPsec: `hosts : PSK "key"`.
        "userlist.txt" | "ipsec.secrets" => (Syntax::Setting, |line| line.strip_suffix('"')?.rsplit('"').next()),
        "chap-secrets" | "pap-secrets" => {
            (Syntax::Setting, |line| Some(line.split_ascii_whitespace().nth(2)?.trim_matches('"')))
        }
        ".cvspass" | "jmxremote.password" => (Syntax::Setting, |line| Some(line.rsplit_once([' ', '\t'])?.1)),
        "cookies.txt" => (Syntax::Setting, extract_session_cookie),
        // `user:uid:LM hash:NT hash:flags`.
        "smbpasswd" => (Syntax::PasswordHash, |line| line.split(':').nth(3).filter(|hash| hash.len() == 32)),
        ".rediscli_history" => (Syntax::Setting, |line| {
            line.rsplit(' ').next().filter(|_| line_context::first_word(line).eq_ignore_ascii_case("auth"))
        }),
        // HexChat.
        "servlist.conf" => (Syntax::Setting, |line| line.strip_prefix("P=")),
        // ZNC: `Server = host port password`.
        "znc.conf" => (Syntax::Setting, |line| line.strip_prefix("Server = ")?.split(' ').nth(2)),
        _ => return None,
    })
}

/// Reports the credentials that only the name of the file identifies.
pub(in crate::leak) fn match_file(scanned: &ScannedText, on_match: &mut dyn FnMut(KindMatch)) {
    let (text, name) = (scanned.text, scanned.file_name());
    let mut report = |syntax: Syntax, value: Option<&str>| {
        let range = value.filter(|value| is_stored_password(value)).and_then(|value| text.substr_range(value));
        range
            .and_then(|range| syntax.attach_kind(ValueMatch::new_allowed_in_fixtures(range.into())))
            .map(&mut *on_match);
    };
    // In a cookie file, `#HttpOnly_` is a flag and not a comment.
    let is_record = |line: &&str| !line.starts_with('#') || line.starts_with("#HttpOnly_");
    let records = || text.lines().map(str::trim_ascii).filter(is_record);
    let is_single_value_file = || {
        is_listed(name, SINGLE_VALUE_FILE_NAMES)
            || (name.ends_with(".key") && scanned.path.contains("config/credentials/"))
    };
    if let Some((syntax, match_record)) = find_record_format(name) {
        records().for_each(|record| report(syntax, match_record(record)));
    } else if text.len() < 300 && !text.trim_ascii().contains(char::is_whitespace) && is_single_value_file() {
        report(Syntax::FrameworkKey, records().next());
    } else if scanned.path.contains("vpn") && is_listed(name, VPN_LOGIN_FILE_NAMES) && records().count() == 2 {
        report(Syntax::Setting, records().nth(1).filter(|record| !record.contains([' ', '='])));
    } else if scanned.path.ends_with("davfs2/secrets") {
        records().for_each(|record| report(Syntax::Setting, record.split_ascii_whitespace().nth(2)));
    } else if scanned.path.contains("dovecot/") {
        for (_, fields) in records().filter_map(|record| record.split_once(":{PLAIN}")) {
            report(Syntax::Setting, fields.split(':').next());
        }
    } else if name.ends_with(".csv") {
        list_exported_passwords(text).for_each(|password| report(Syntax::Setting, Some(password)));
    } else if scanned.path.contains("svn.simple/") {
        // Subversion writes the length of each value on the line before it.
        report(Syntax::Setting, records().skip_while(|record| *record != "password").nth(2));
    } else if scanned.path.ends_with(".bundle/config") {
        // The key of a gem server's login is its host name, with `__` for each dot.
        for (_, login) in records().filter_map(|record| record.split_once(": ")).filter(|(key, _)| key.contains("__")) {
            let login = login.trim_matches('"');
            report(Syntax::Setting, login.split_once(':').map(|(_, password)| password));
        }
    } else if name.contains(".tfstate") {
        for resource in text.split("\"type\": \"random_password\"").skip(1) {
            report(Syntax::Setting, resource.split("\"result\": \"").nth(1).and_then(|rest| rest.split('"').next()));
        }
    }
}

/// Returns the password column of a browser's or a password manager's export, which also has a URL column.
fn list_exported_passwords(text: &str) -> impl Iterator<Item = &str> {
    let mut rows = text.lines().map(|line| line.split(',').map(|field| field.trim_matches('"')));
    let header: Vec<_> = rows.next().into_iter().flatten().collect();
    let find_column = |names| header.iter().position(|name| is_listed(name, names));
    let index = find_column("url login_uri website").and(find_column("password login_password"));
    rows.map_while(move |mut row| Some(row.nth(index?))).flatten()
}

/// `record` is a line of a Netscape cookie file, whose last two fields are the name and the value.
fn extract_session_cookie(record: &str) -> Option<&str> {
    let mut fields = record.split('\t').skip(5);
    let (name, value) = (fields.next()?.to_ascii_lowercase(), fields.next()?);
    (value.len() >= 16 && ["sess", "sid", "auth"].iter().any(|word| name.contains(word))).then_some(value)
}

/// Matches the hexadecimal lines of an OpenVPN static key, whose opening marker ends at `start`.
pub(super) fn match_static_key_at(text: &str, start: usize) -> Option<ValueMatch> {
    let is_part = |byte: &u8| byte.is_ascii_hexdigit() || byte.is_ascii_whitespace();
    let length = text[start..].bytes().take(STATIC_KEY_DIGIT_COUNT * 4).take_while(is_part).count();
    let body = text[start..start + length].trim_ascii();
    let digits: String = body.split_ascii_whitespace().collect();
    let range = text.substr_range(body)?;
    (digits.len() == STATIC_KEY_DIGIT_COUNT && !randomness::is_dummy(&digits))
        .then(|| ValueMatch::new_allowed_in_fixtures(range.into()))
}

/// `record` is `host:port:database:user:password`.
fn extract_pgpass_password(record: &str) -> Option<&str> {
    let mut fields = record.splitn(5, ':').skip(3);
    let (user, password) = (fields.next()?, fields.next()?);
    (password != user && is_stored_password(password)).then_some(password)
}

/// Matches a line in `.pgpass` syntax, in a file of any name. PostgreSQL's port is at `offset`.
pub(super) fn match_pgpass_at(text: &str, offset: usize) -> Option<ValueMatch> {
    let start = offset - line_context::slice_before(text, offset).trim_ascii_start().len();
    let record = &text[start..offset + line_context::slice_after(text, offset).len()];
    let is_record = !record.contains([' ', '"', '\'']) && record.matches(':').count() == 4;
    let password = extract_pgpass_password(record).filter(|_| is_record && !mentions_disposable_host(record))?;
    let end = start + record.len();
    Some(ValueMatch::new_allowed_in_fixtures(end - password.len()..end))
}

/// Matches a password hash in a `user:hash` record, in a database dump or in a password setting.
pub(super) fn match_hash_at(scanned: &ScannedText, offset: usize, prefix: &str) -> Option<ValueMatch> {
    let is_user = |user: &str| {
        !user.is_empty() && user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-@".contains(&byte))
    };
    let before = line_context::slice_before(scanned.text, offset);
    // Dovecot writes `user:{SCHEME}hash`.
    let is_record = before.split_once(':').is_some_and(|(user, scheme)| {
        is_user(user) && (scheme.is_empty() || (scheme.starts_with('{') && scheme.ends_with("CRYPT}")))
    });
    let is_setting = || {
        let before = before.to_ascii_lowercase();
        ["passw", "rootpw", "secret"].iter().any(|word| before.contains(word))
            && !before.trim_ascii_start().starts_with(['#', '/', ';', '*'])
            && (scanned.role().has_unquoted_strings() || scanned.path.ends_with(".nix"))
    };
    let is_dump = scanned.path.ends_with(".sql")
        && (scanned.path.contains("dump")
            || scanned.path.contains("backup")
            || scanned.slice_around(0, 200).contains(" dump"));
    if scanned.is_document() {
        return None;
    }
    let start = offset + prefix.len();
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"./$+=".contains(byte) || (*byte == b',' && is_record);
    let hash = &scanned.text[start..start + scanned.text[start..].bytes().take(200).take_while(is_part).count()];
    (hash.len() >= MIN_HASH_LENGTH && (is_record || is_dump || is_setting()) && randomness::is_random(hash))
        .then(|| ValueMatch::new_allowed_in_fixtures(offset..start + hash.len()))
}
