//! Moves a transcript back to the primary's transcript directory.

use std::path::PathBuf;
use std::time::Duration;

use gatepost_core::{Error, Result, files, paths, text};

use super::{Transcript, Transcripts};
use crate::blocker::{Blocker, BlockerReason, Refusal};

/// An undetected client may still be appending to a transcript that was written more recently than this.
const MIN_IDLE_TIME: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub struct TranscriptMove {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl TranscriptMove {
    /// Moves the subagents' directory first, so that an interrupted move can be retried.
    pub fn apply(&self) -> Result<()> {
        let subagent_directory = self.from.with_extension("");
        if subagent_directory.exists() {
            files::rename_path(&subagent_directory, &self.to.with_extension(""))?;
        }
        files::rename_path(&self.from, &self.to)
    }
}

impl Transcripts {
    /// `id` may be a prefix. Returns `None` if the transcript is already in the primary's directory.
    pub fn plan_move(&self, id: &str) -> std::result::Result<Option<TranscriptMove>, Refusal> {
        let primary_directory =
            self.primary_directory.as_ref().ok_or_else(|| Error::repository("this clone has no primary checkout"))?;
        let Some(transcript) = self.find_relocated(id)? else { return Ok(None) };
        let (from, to) =
            (paths::from_bytes(&transcript.file.0), primary_directory.join(format!("{}.jsonl", transcript.id)));
        let mut blockers: Vec<_> = self.read_errors.iter().cloned().map(Blocker::from).collect();
        if transcript.live {
            blockers.push(Blocker::new(BlockerReason::Session, "its session is running"));
        }
        if transcript.written.elapsed() < MIN_IDLE_TIME {
            let detail =
                format!("it was written {}; wait until ten minutes have passed", transcript.written.format_age());
            blockers.push(Blocker::new(BlockerReason::Recent, detail));
        }
        for (from, to) in [(from.clone(), to.clone()), (from.with_extension(""), to.with_extension(""))] {
            if from.exists() && files::get_metadata(&to)?.is_some() {
                blockers.push(Blocker::new(BlockerReason::Taken, format!("{} exists", text::format_path(&to))));
            }
        }
        Refusal::check_blockers(blockers).map(|()| Some(TranscriptMove { from, to }))
    }

    fn find_relocated(&self, id: &str) -> Result<Option<&Transcript>> {
        let matching = || self.entries.iter().filter(|transcript| !id.is_empty() && transcript.id.starts_with(id));
        let build_error =
            |reason| Error::usage(format!("{} {reason}", text::quote_name(id))).hint("`gatepost sessions` lists them");
        let first = matching().next().ok_or_else(|| build_error("is no transcript of this clone"))?;
        if matching().any(|other| other.id != first.id) {
            return Err(build_error("starts the ids of several transcripts"));
        }
        Ok(matching().find(|transcript| transcript.relocated))
    }
}
