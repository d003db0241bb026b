//! Tests of the leak scan. Keys are generated at run time, so that the source contains none.
#![cfg(test)]

mod compatibility;
mod credentials;
mod false_positives;
mod gitleaks;
mod key_formats;
mod locations;
mod private;
mod robustness;

use gatepost_scan::Text;
use gatepost_scan::leak::{CredentialKind, Leak, Options, Scanner, kinds};

fn try_scan(options: &Options, path: &str, content: impl AsRef<[u8]>) -> Result<Vec<Leak>, String> {
    let mut leaks = Vec::new();
    Scanner::new(options)?.scan(path.as_bytes(), &Text::decode(content.as_ref()), &mut |leak| leaks.push(leak))?;
    Ok(leaks)
}

fn scan_content(content: impl AsRef<[u8]>) -> Vec<Leak> {
    try_scan(&Options::default(), "src/settings.py", content).unwrap()
}

fn scan_file(path: &str, content: &str) -> Vec<Leak> {
    try_scan(&Options::default(), path, content).unwrap()
}

/// Replaces each `<N>` in `template` with N random letters and digits, and each `<xN>` with N hexadecimal digits.
fn fill_template(template: &str) -> String {
    let mut rng = fastrand::Rng::with_seed(16);
    let mut pieces = template.split('<');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (run, rest) = piece.split_once('>').unwrap_or_default();
        match run.trim_start_matches('x').parse() {
            Ok(length) => {
                text.extend((0..length).map(|_| if run.starts_with('x') { rng.digit(16) } else { rng.alphanumeric() }));
                text.push_str(rest);
            }
            Err(_) => text.extend(["<", piece]),
        }
    }
    text
}

fn collect_rule_ids(leaks: &[Leak]) -> Vec<&'static str> {
    leaks.iter().map(|leak| leak.rule).collect()
}

fn find_kind(id: &str) -> &'static CredentialKind {
    kinds().iter().find(|kind| kind.id() == id).unwrap()
}

/// Returns the secret value in the violation that kind `id` generates from `seed`.
fn generate_key(id: &str, seed: u64) -> String {
    scan_content(find_kind(id).generate_violation(seed)).remove(0).secret
}
