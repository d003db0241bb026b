//! Finds the user's home path, in any escaping and separator style.

use memchr::memmem;

use crate::leak::forms::is_boundary;
use crate::leak::report::{Candidate, Source};
use crate::line_context::is_listed;

/// Home directory names used by images, services and tutorials.
const GENERIC_USER_NAMES: &str = "root user username users home me you runner runneradmin ubuntu debian admin administrator \
    ec2-user centos vagrant node vscode codespace gitpod coder circleci travis jenkins docker app appuser build \
    builder builds ci dev developer pi jovyan git guest public default test nobody www www-data tmp empty agent sandbox";

/// Longest first: escaped in a string, in JSON and in a URL, then plain.
const SEPARATORS: [&str; 7] = ["\\\\\\\\", "%2F", "%5C", "\\\\", "\\/", "/", "\\"];

pub(in crate::leak) struct HomePath {
    /// The path components between the drive and the user name.
    parents: Vec<String>,
    name_finders: Vec<memmem::Finder<'static>>,
    is_windows: bool,
    /// The normalized path, used for fingerprints.
    canonical: String,
}

impl HomePath {
    /// Returns `None` if `home` does not identify a user.
    pub fn new(home: &str) -> Option<Self> {
        let mut parts: Vec<&str> = home.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
        // `C:\Users`, or `/c/Users` in Git Bash.
        let is_windows = matches!(parts.first()?.as_bytes(), [_, b':'] | [b'a'..=b'z']);
        let name = parts.pop()?;
        let parents: Vec<String> = parts.iter().skip(is_windows.into()).map(|&part| part.to_owned()).collect();
        if parents.is_empty() || is_listed(name, GENERIC_USER_NAMES) {
            return None;
        }
        let mut variants = vec![name.to_owned(), name.replace(' ', "%20"), name.replace(' ', "\\ ")];
        if is_windows {
            variants.extend([name.to_lowercase(), name.to_uppercase()]);
        }
        variants.sort();
        variants.dedup();
        let variants = variants.iter().map(|variant| memmem::Finder::new(variant).into_owned()).collect();
        Some(Self { canonical: format!("/{}/{name}", parents.join("/")), parents, name_finders: variants, is_windows })
    }

    pub fn find_candidates(&self, text: &str, candidates: &mut Vec<Candidate>) {
        for variant in &self.name_finders {
            for offset in variant.find_iter(text.as_bytes()) {
                let end = offset + variant.needle().len();
                if let Some(start) = self.find_path_start(&text[..offset]).filter(|_| !continues_name(&text[end..])) {
                    let normalized = Some(self.canonical.clone());
                    candidates.push(Candidate { normalized, ..Candidate::new(Source::HomePath, start..end) });
                }
            }
        }
    }

    /// Returns the start offset of the path, if `before` ends with the parent directories of the home.
    fn find_path_start(&self, before: &str) -> Option<usize> {
        let mut before = strip_separator(before)?;
        for parent in self.parents.iter().rev() {
            let rest =
                if self.is_windows { strip_suffix_ignore_case(before, parent) } else { before.strip_suffix(parent) };
            before = strip_separator(rest?)?;
        }
        let is_rooted = match before.as_bytes() {
            // A compiler's `-I/home`, and a drive as Git Bash, Cygwin and WSL mount it.
            [.., b' ' | b'"' | b'\'', b'-', b'I' | b'L'] | [b'-', b'I' | b'L'] => true,
            [.., b'/', drive] if self.is_windows && drive.is_ascii_alphabetic() => true,
            // Otherwise it is the middle of a URL or of a relative path.
            bytes => is_boundary(bytes) && !bytes.ends_with(b"."),
        };
        is_rooted.then_some(before.len())
    }
}

fn strip_separator(text: &str) -> Option<&str> {
    SEPARATORS.iter().find_map(|separator| strip_suffix_ignore_case(text, separator))
}

fn strip_suffix_ignore_case<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (rest, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(rest)
}

/// Whether `after` extends the user name, as in `anna`, `ann-b` and `ann.lee` for `ann`. A final period does not.
fn continues_name(after: &str) -> bool {
    after.strip_prefix(['.', '-', '_']).unwrap_or(after).starts_with(char::is_alphanumeric)
}
