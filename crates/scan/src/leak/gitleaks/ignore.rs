//! The format of a `.gitleaksignore`: one fingerprint per line, as `[COMMIT:]PATH:RULE:LINE`.

use std::collections::HashMap;

#[derive(Default)]
pub(super) struct IgnoreList {
    /// Keyed by path.
    entries: HashMap<String, Vec<IgnoreEntry>>,
    /// The number of the first line that is not a fingerprint.
    pub invalid_line: Option<usize>,
}

struct IgnoreEntry {
    commit: Option<String>,
    rule_id: String,
    line: usize,
}

impl IgnoreList {
    pub fn parse(source: &str) -> Self {
        let mut list = Self::default();
        let lines = source.lines().map(str::trim).zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            match parse_entry(line) {
                Some((path, entry)) => list.entries.entry(path).or_default().push(entry),
                None => list.invalid_line = list.invalid_line.or(Some(number)),
            }
        }
        list
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Returns the rule id and the line of each entry that applies to `path` in `commit`.
    pub fn list_entries(&self, commit: Option<&str>, path: &str) -> Vec<(&str, usize)> {
        let entries = self.entries.get(path).into_iter().flatten();
        let entries = entries.filter(|entry| entry.commit.is_none() || entry.commit.as_deref() == commit);
        entries.map(|entry| (entry.rule_id.as_str(), entry.line)).collect()
    }
}

fn parse_entry(fingerprint: &str) -> Option<(String, IgnoreEntry)> {
    let (commit, path, rule_id, line) = match fingerprint.split(':').collect::<Vec<_>>()[..] {
        [path, rule_id, line] => (None, path, rule_id, line),
        [commit, path, rule_id, line] => (Some(commit.to_owned()), path, rule_id, line),
        _ => return None,
    };
    Some((path.replace('\\', "/"), IgnoreEntry { commit, rule_id: rule_id.to_owned(), line: line.parse().ok()? }))
}
