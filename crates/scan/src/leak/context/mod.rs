//! Credentials of any issuer, identified by their position: the file that holds them, or the syntax around them.

mod arguments;
mod chosen_password;
mod file_role;
mod jwk;
mod literal;
mod named;
mod records;

use std::cell::OnceCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;

use super::credentials::KindMatch;
use super::forms::{Sample, ValueMatch, password, url};
use super::key_pattern::KeyPattern;
use super::kind::Form;
use super::table::KINDS;
use crate::line_context::is_listed;
use file_role::FileRole;
pub use file_role::{is_credential_store, is_settings_file};
pub(super) use named::match_name;
pub(super) use records::match_file;

/// Name endings that `match_name` needs in addition to `assignment::NAME_SUFFIXES`.
pub(super) const NAME_SUFFIXES: &str =
    "_pat|_api|.login|appid|&sig|_salt|bindpw|rootpw|psk|mnemonic|_phrase|contribsys__com|_pw|keymaterial";
/// Manuals show sample credentials. The digits are sections of the man pages.
const DOCUMENT_EXTENSIONS: &str = "md mdx rst adoc html pod 1 5 8";

/// The text being scanned, and what its path says about it.
pub(super) struct ScannedText<'a> {
    text: &'a str,
    /// In lower case, with `/` separators.
    path: String,
    role: OnceCell<FileRole>,
    is_kubernetes_secret: OnceCell<bool>,
}

impl<'a> ScannedText<'a> {
    pub fn new(path: &[u8], text: &'a str) -> Self {
        Self {
            text,
            path: file_role::normalize_path(path),
            role: OnceCell::new(),
            is_kubernetes_secret: OnceCell::new(),
        }
    }

    fn role(&self) -> FileRole {
        *self.role.get_or_init(|| FileRole::from_path(&self.path))
    }

    fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn is_personal_file(&self) -> bool {
        self.role().has_deployed_settings() && file_role::is_personal_file(self.file_name())
    }

    fn is_document(&self) -> bool {
        is_listed(self.path.rsplit('.').next().unwrap_or_default(), DOCUMENT_EXTENSIONS)
    }

    /// Whether `password` counts although its host is reserved for examples, as after the real host was replaced.
    fn is_real_despite_example_host(&self, password: &str) -> bool {
        self.role().has_deployed_settings()
            || (!self.path.is_empty() && !self.is_document() && password::is_strong_password(password))
    }

    fn is_kubernetes_secret(&self) -> bool {
        *self.is_kubernetes_secret.get_or_init(|| self.text.lines().any(|line| line.trim_ascii() == "kind: Secret"))
    }

    /// Returns the text within `distance` bytes of `offset`.
    fn slice_around(&self, offset: usize, distance: usize) -> &'a str {
        let start = self.text.floor_char_boundary(offset.saturating_sub(distance));
        &self.text[start..self.text.floor_char_boundary(offset + distance)]
    }
}

/// The syntax that identifies a value as a credential. Each has one row in `table.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    Setting,
    FrameworkKey,
    ConnectionString,
    KubernetesSecret,
    RegistryLogin,
    Mnemonic,
    Netrc,
    Pgpass,
    PasswordHash,
    CommandLine,
    Call,
    Sql,
    Url,
    Jwk,
}

impl Syntax {
    /// The `|`-separated literals at which `match_at` is called. The other variants are found by `match_name`.
    pub const fn anchors(self) -> &'static str {
        match self {
            Self::Pgpass => ":5432:",
            Self::PasswordHash => records::HASH_PREFIXES,
            Self::CommandLine => arguments::PROGRAMS,
            Self::Call => arguments::FUNCTIONS,
            Self::Sql => arguments::SQL_KEYWORDS,
            Self::FrameworkKey => "BEGIN OpenVPN Static key V1-----",
            Self::ConnectionString => "@tcp(",
            Self::Jwk => "kty",
            _ => "",
        }
    }

    pub fn match_at(self, scanned: &ScannedText, offset: usize, literal: &str) -> Option<KindMatch> {
        let text = scanned.text;
        self.attach_kind(match self {
            Self::Pgpass => records::match_pgpass_at(text, offset),
            Self::PasswordHash => records::match_hash_at(scanned, offset, literal),
            Self::CommandLine => arguments::match_command(scanned, offset, literal),
            Self::Call => arguments::match_call(scanned, offset, literal),
            Self::Sql => arguments::match_sql(scanned, offset),
            Self::ConnectionString => arguments::match_mysql_dsn(scanned, offset),
            Self::FrameworkKey => records::match_static_key_at(text, offset + literal.len()),
            Self::Url => match_url(scanned, offset),
            Self::Jwk => jwk::match_at(scanned, offset),
            _ => None,
        }?)
    }

    fn attach_kind(self, value: ValueMatch) -> Option<KindMatch> {
        Some((KINDS.iter().find(|kind| matches!(kind.form, Form::Context(syntax) if syntax == self))?, value))
    }

    /// The negative control has a placeholder in the same position.
    pub fn generate_sample(self, sample: Sample, rng: &mut Rng) -> String {
        let mut generate = |pattern, placeholder: &str| match sample {
            Sample::Violation => KeyPattern(pattern).generate_realistic(rng),
            Sample::NegativeControl => placeholder.to_owned(),
        };
        let password = generate("Fjord{digit:2}kelp", "changeme");
        match self {
            Self::Setting => format!("define('DB_PASSWORD', '{password}');"),
            Self::FrameworkKey => format!("SECRET_KEY = '{}'", generate("${alnum:20}(!{alnum:20}^&{alnum:6}", "dev")),
            Self::ConnectionString => format!("Server=sql.northwind.net;User Id=orders;Password={password};"),
            Self::KubernetesSecret => format!("kind: Secret\ndata:\n  password: {}", STANDARD.encode(password)),
            Self::RegistryLogin => format!("{{\"auth\": \"{}\"}}", STANDARD.encode(format!("deploy:{password}"))),
            Self::Mnemonic => {
                let mut words: Vec<_> = "oak fog jar lamp moon nut owl pond raw silk tent van".split(' ').collect();
                rng.shuffle(&mut words);
                let phrase = if sample == Sample::Violation { words.join(" ") } else { "test ".repeat(11) + "junk" };
                format!("MNEMONIC=\"{phrase}\"")
            }
            Self::Netrc => format!("machine ftp.northwind.net login orders password {password}"),
            Self::Pgpass => format!("db.northwind.net:5432:orders:reports:{password}"),
            Self::PasswordHash => format!("\norders:$apr1${}", generate("{alnum:8}${alnum:22}", "...")),
            Self::CommandLine => format!("curl -u orders:{password} https://api.northwind.net/v1"),
            Self::Call => format!("$link = mysqli_connect('db.northwind.net', 'orders', '{password}');"),
            Self::Sql => format!("CREATE USER orders IDENTIFIED BY '{password}';"),
            Self::Url => format!("share = smb://orders:{password}@files.northwind.net/reports"),
            Self::Jwk => {
                format!("{{\"kty\": \"OKP\", \"crv\": \"Ed25519\", \"d\": \"{}\"}}", generate("{url:43}", "..."))
            }
        }
    }
}

/// Matches the URL passwords that the kinds for specific schemes do not: other schemes, and weak stored passwords.
fn match_url(scanned: &ScannedText, offset: usize) -> Option<ValueMatch> {
    let login = url::parse_login(scanned.text, offset)?;
    if !chosen_password::is_stored_password(login.password) {
        return None;
    }
    let is_credible = if login.has_example_host() {
        // Documentation uses the bare domain, or the word `host`.
        login.host.contains(".example.") && scanned.is_real_despite_example_host(login.password)
    } else {
        scanned.role().has_deployed_settings()
    };
    let is_stored = (is_credible || scanned.role() == FileRole::CredentialStore)
        && login.password != login.user
        && (url::is_remote_host(login.host) || scanned.file_name() == ".git-credentials" || scanned.is_personal_file());
    if is_stored { Some(ValueMatch::new_allowed_in_fixtures(login.password_range)) } else { login.match_password() }
}
