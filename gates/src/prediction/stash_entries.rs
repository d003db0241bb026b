//! Predicts which stash entries a `git stash` call acts on.

use bstr::ByteSlice;
use gatepost_core::Result;
use gatepost_repo::{Repo, StashEntry};
use gatepost_shell::{Action, Stash, Word};

use super::prior_effects::PriorEffects;
use crate::target::GitCallContext;

/// Lists the existing entries that `stash_action` would act on, after the pushes and pops in `prior_effects`.
pub(crate) fn list_affected_entries(
    repo: &Repo,
    git_context: &GitCallContext,
    stash_action: &Stash,
    prior_effects: &PriorEffects,
) -> Result<Vec<StashEntry>> {
    // `None` represents an entry that this command line creates.
    let mut stack: Vec<_> = repo.list_stashes()?.into_iter().map(Some).collect();
    for (prior_context, action) in prior_effects.calls_in_clone() {
        match action {
            Action::Stash(Stash::Push { .. }) => stack.insert(0, None),
            Action::Stash(Stash::Pop(word) | Stash::Drop(word) | Stash::Branch { entry: word, .. }) => {
                find_entry_index(&stack, prior_context, word.as_ref())?
                    .into_iter()
                    .for_each(|index| _ = stack.remove(index));
            }
            _ => {}
        }
    }
    Ok(match stash_action {
        Stash::Clear => stack.into_iter().flatten().collect(),
        Stash::Pop(word) | Stash::Apply(word) | Stash::Drop(word) | Stash::Branch { entry: word, .. } => {
            find_entry_index(&stack, git_context, word.as_ref())?
                .and_then(|index| stack.swap_remove(index))
                .into_iter()
                .collect()
        }
        Stash::Push { .. } => Vec::new(),
    })
}

fn find_entry_index(
    stack: &[Option<StashEntry>],
    git_context: &GitCallContext,
    word: Option<&Word>,
) -> Result<Option<usize>> {
    let parse_stash_index =
        |name: &[u8]| name.strip_suffix(b"}")?.rsplit_once_str("stash@{")?.1.to_str().ok()?.parse().ok();
    let index = match word {
        None => Some(0),
        Some(Word::Known(name)) if let Some(number) = parse_stash_index(name) => Some(number),
        word => git_context
            .resolve_commit(word)?
            .and_then(|id| stack.iter().position(|entry| entry.as_ref().is_some_and(|entry| entry.id == id))),
    };
    Ok(index.filter(|&index| index < stack.len()))
}
