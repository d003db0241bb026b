//! The identifier that a value is assigned to, in any case convention.

use crate::line_context::is_listed;

const MAX_NAME_LENGTH: usize = 64;

/// A bare "key" is usually a map key. After one of these words, it is a secret.
const KEY_QUALIFIERS: &str = "api access secret private auth signing encryption decryption master client app application \
    account service admin subscription license session hmac jwt webhook deploy consumer wallet";
/// Words that indicate a non-secret value, such as a cursor, nonce, lexer token, public key or hash.
const NON_SECRET_WORDS: &str = "public pub publishable anon site example sample test fake dummy mock expected invalid bad \
    hash hashed encrypted sealed page next prev continuation pagination cursor sync change resume cancel cancellation \
    idempotency request csrf xsrf verification lock task contract address search";
/// Names that are written as one word.
const COMPOUND_SECRET_WORDS: &str = "apikey accesskey secretkey privatekey authkey appkey apitoken authtoken accesstoken \
    refreshtoken clientsecret appsecret apisecret pgpassword dbpassword";
const SECRET_WORDS: &str = "secret token password passwd passphrase pass pwd credential credentials auth";
/// Further last words of a secret's name in a file that exists to hold credentials.
const STORED_SECRET_WORDS: &str = "key salt dsn webhook cookie pat";

/// Words that say nothing about whose secret a name denotes.
const UNSPECIFIC_WORDS: &str = "x api key token secret access auth client app application private admin consumer my \
    personal authorization login appid sig self this config";
/// Words that make a "key" an index.
const INDEX_WORDS: &str = "cache partition sort row object project map group routing idempotent foreign unique";
const PASSWORD_WORDS: &str = "pass pwd passphrase dbpass dbpwd requirepass storepass keypass sshpass bindpw rootpw psk \
    adminpass rootpass userpass smtppass mailpass ftppass sqlpass pw authpass remotepass masterauth";

#[derive(Clone, Copy)]
pub(in crate::leak) struct Identifier<'a>(&'a str);

impl<'a> Identifier<'a> {
    /// Parses the identifier at the end of `before`.
    pub fn parse_trailing(before: &'a str) -> Self {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        let start = before.len() - before.bytes().rev().take(MAX_NAME_LENGTH).take_while(is_part).count();
        let is_after_escape = before[..start].ends_with('\\') && before[start..].starts_with(['n', 'r', 't']);
        Self(&before[start + usize::from(is_after_escape)..])
    }

    pub fn new(name: &'a str) -> Self {
        Self(name)
    }

    pub fn as_str(&self) -> &'a str {
        self.0
    }

    /// Returns the words from last to first.
    fn split_words_reversed(&self) -> impl Iterator<Item = &'a str> {
        let same_word = |a: &u8, b: &u8| {
            a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
        };
        let pieces = self.0.as_bytes().chunk_by(same_word).rev();
        pieces.filter(|piece| piece[0].is_ascii_alphabetic()).filter_map(|piece| str::from_utf8(piece).ok())
    }

    /// Compares only letters and digits, ignoring case.
    pub fn ends_with(&self, suffix: &str) -> bool {
        fn backwards(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
        }
        let mut name_bytes = backwards(self.0);
        backwards(suffix).all(|byte| name_bytes.next() == Some(byte))
    }

    pub fn is_secret_name(&self) -> bool {
        let mut words = self.split_words_reversed();
        let (last, previous) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let is_secret = is_listed(last, SECRET_WORDS)
            || is_listed(last, COMPOUND_SECRET_WORDS)
            || (last.eq_ignore_ascii_case("key") && is_listed(previous, KEY_QUALIFIERS))
            || self.ends_with("secret_key_base");
        // A client token makes a request idempotent, or is handed to a browser. .NET names assemblies by a key token.
        let is_nonce = self.ends_with("client_token") || self.ends_with("key_token");
        is_secret && !is_nonce && !self.has_non_secret_word()
    }

    /// Whether the name, singular or plural, denotes a secret in a file that exists to hold credentials. This accepts
    /// more names than `is_secret_name`.
    pub fn is_stored_secret_name(&self) -> bool {
        let is_secret_word = |word: &str| {
            let is_suffix = |suffix: &str| suffix.len() > 4 && Identifier(word).ends_with(suffix);
            [SECRET_WORDS, COMPOUND_SECRET_WORDS, STORED_SECRET_WORDS]
                .iter()
                .any(|list| is_listed(word, list) || list.split(' ').any(is_suffix))
        };
        let last = self.split_words_reversed().next().unwrap_or_default();
        is_secret_word(last)
            || (last.strip_suffix(['s', 'S']).is_some_and(is_secret_word) && !self.ends_with("max_tokens"))
            || self.split_words_reversed().any(|word| is_listed(word, "secret password"))
    }

    pub fn has_non_secret_word(&self) -> bool {
        self.split_words_reversed().any(|word| is_listed(word, NON_SECRET_WORDS))
    }

    /// Whether the name could denote an issuer's key. This accepts more names than `is_secret_name`.
    pub fn may_name_key(&self) -> bool {
        !self.ends_with("salt")
            && !self.ends_with("key_token")
            && !self.ends_with("client_token")
            && !self.has_non_secret_word()
            && !self.split_words_reversed().any(|word| is_listed(word, INDEX_WORDS))
    }

    /// Whether the name is like `apiKey` or `X-Auth-Token`, which any issuer may use.
    pub fn is_unspecific(&self) -> bool {
        self.split_words_reversed()
            .all(|word| is_listed(word, UNSPECIFIC_WORDS) || is_listed(word, COMPOUND_SECRET_WORDS))
    }

    /// Like `is_password_name`, but also accepts abbreviations.
    pub fn is_login_password_name(&self) -> bool {
        self.is_password_name()
            || self.0 == "keyMaterial"
            || self.split_words_reversed().next().is_some_and(|last| is_listed(last, PASSWORD_WORDS))
    }

    pub fn is_password_name(&self) -> bool {
        self.ends_with("password") || self.ends_with("passwd")
    }
}
