//! A row of the rule table, and the test samples generated from it.

use fastrand::Rng;

use super::context::Syntax;
use super::forms::assignment::{self, NamedValue};
use super::forms::block::KeyBlock;
use super::forms::header::{self, Scheme};
use super::forms::issuer::IssuerKey;
use super::forms::token::Token;
use super::forms::{Sample, jwt, url};

/// One kind of credential.
#[derive(Clone, Copy, Debug)]
pub struct CredentialKind {
    pub(super) id: &'static str,
    pub(super) title: &'static str,
    pub(super) form: Form,
}

/// How a kind is recognised. Alternatives within a string are separated by `|`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Token(Token),
    Named(NamedValue),
    Issuer(IssuerKey),
    Context(Syntax),
    Block(KeyBlock),
    /// A password in a URL with one of these schemes.
    Url(&'static str),
    Header(Scheme),
    Jwt,
    /// A random value under any name for a secret.
    Generic,
}

impl CredentialKind {
    /// In kebab case.
    pub fn id(&self) -> &'static str {
        self.id
    }

    pub fn title(&self) -> &'static str {
        self.title
    }

    /// Generates complete lines with a key that this kind reports in any file except a test or an example.
    pub fn generate_violation(&self, seed: u64) -> String {
        self.generate_sample(seed, Sample::Violation)
    }

    /// Generates complete lines that resemble the violation but match no rule.
    pub fn generate_negative_control(&self, seed: u64) -> String {
        self.generate_sample(seed, Sample::NegativeControl)
    }

    fn generate_sample(&self, seed: u64, sample: Sample) -> String {
        // Mix in the id, so that kinds with the same pattern get different keys from one seed.
        let rng = &mut Rng::with_seed(seed ^ (u64::from(crc32fast::hash(self.id.as_bytes())) << 32));
        let lines = match &self.form {
            Form::Token(token) => token.generate_sample(sample, rng),
            Form::Named(named) => named.generate_sample(sample, rng),
            Form::Issuer(key) => key.generate_sample(sample, rng),
            Form::Context(syntax) => syntax.generate_sample(sample, rng),
            Form::Block(block) => block.generate_sample(sample, rng),
            Form::Url(schemes) => url::generate_sample(schemes, sample, rng),
            Form::Header(scheme) => header::generate_sample(*scheme, sample, rng),
            Form::Jwt => jwt::generate_sample(sample, rng),
            Form::Generic => assignment::generate_generic_sample(sample, rng),
        };
        lines + "\n"
    }

    /// The `|`-separated anchor literals specific to this kind. Named values and URLs use shared anchors.
    pub(super) const fn anchors(&self) -> &'static str {
        match &self.form {
            Form::Token(token) => token.prefixes,
            Form::Block(block) => block.opening,
            Form::Header(scheme) => scheme.prefix(),
            Form::Jwt => jwt::ANCHOR,
            Form::Context(syntax) => syntax.anchors(),
            Form::Named(_) | Form::Issuer(_) | Form::Url(_) | Form::Generic => "",
        }
    }

    /// If two kinds match one value, the one with the higher specificity is reported.
    pub(super) fn specificity(&self) -> u8 {
        match self.form {
            Form::Block(_) => 5,
            Form::Token(_) => 4,
            Form::Named(_) | Form::Jwt => 3,
            Form::Issuer(_) | Form::Url(_) | Form::Header(_) => 2,
            Form::Context(Syntax::KubernetesSecret | Syntax::RegistryLogin) => 2,
            Form::Context(_) | Form::Generic => 1,
        }
    }
}
