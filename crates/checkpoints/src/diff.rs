//! Shows a change to a file as line counts or as a unified diff.

use bstr::ByteSlice;
use gatepost_core::paths::RepoPath;
use gatepost_core::{Result, lines};
use gatepost_repo::Repo;
use gix_imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};

use crate::change::FileChange;
use crate::store::Store;
use crate::version::Version;

/// Larger files are not compared line by line.
const MAX_DIFF_BYTES: u64 = 4 << 20;

impl Store {
    /// `None` for a directory, and for content that is binary, too large or not saved. An absent file is empty.
    fn read_text(&self, repo: &Repo, path: &RepoPath, version: Option<&Version>) -> Result<Option<Vec<u8>>> {
        let Some(version) = version else { return Ok(Some(Vec::new())) };
        let content = version.content().filter(|content| content.size <= MAX_DIFF_BYTES);
        Ok(content
            .map(|content| self.read_content(repo, path, content))
            .transpose()?
            .filter(|bytes| !bytes.contains(&0)))
    }

    fn read_texts(&self, repo: &Repo, change: &FileChange) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let before = self.read_text(repo, &change.key, change.before.as_ref())?;
        Ok(before.zip(self.read_text(repo, &change.key, change.after.as_ref())?))
    }

    /// The numbers of added and removed lines, if both versions are text and still stored.
    pub fn count_lines(&self, repo: &Repo, change: &FileChange) -> Option<(usize, usize)> {
        let (before, after) = self.read_texts(repo, change).ok()??;
        let hunks = lines::compute_hunks(&before, &after);
        Some((hunks.iter().map(|hunk| hunk.after.len()).sum(), hunks.iter().map(|hunk| hunk.before.len()).sum()))
    }

    /// The printed lines come from `mask_text`, which must keep line numbers. The hunks are those of the real content.
    pub fn format_diff(&self, repo: &Repo, change: &FileChange, mask_text: impl Fn(&str) -> String) -> Result<String> {
        let format_name = |prefix, version: &Option<Version>| match version {
            Some(_) => format!("{prefix}/{}", change.key),
            None => "/dev/null".to_owned(),
        };
        let mut output = format!("--- {}\n+++ {}\n", format_name("a", &change.before), format_name("b", &change.after));
        if let (Some(Version::File { mode: old, .. }), Some(Version::File { mode: new, .. })) =
            (&change.before, &change.after)
            && old != new
        {
            output = format!("old mode {old:o}\nnew mode {new:o}\n{output}");
        }
        let Some((before, after)) = self.read_texts(repo, change)? else {
            return Ok(output + "(not text, or over 4 MiB)\n");
        };
        let (before, after) = (before.to_str_lossy(), after.to_str_lossy());
        let (masked_before, masked_after) = (mask_text(&before), mask_text(&after));
        let mut input = InternedInput::new(&*before, &*after);
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        input.update_before(split_lines(&masked_before, input.before.len()));
        input.update_after(split_lines(&masked_after, input.after.len()));
        Ok(output
            + &diff
                .unified_diff(&BasicLineDiffPrinter(&input.interner), UnifiedDiffConfig::default(), &input)
                .to_string())
    }
}

/// Returns exactly `line_count` lines, because masking can leave an unterminated last line empty.
fn split_lines(text: &str, line_count: usize) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').chain(std::iter::repeat("")).take(line_count)
}
