//! The merge bases of all pairs of some commits, from one walk of their history instead of one for each pair.

use std::collections::{BTreeSet, HashMap};

use gatepost_core::{Context, Result};

use crate::{ObjectId, Repo};

const WORD_BITS: usize = u64::BITS as usize;

pub struct MergeBaseTable<'a> {
    repo: &'a Repo,
    /// An ancestor of every key of `reachable`.
    common_ancestor: Option<ObjectId>,
    /// The ancestors of the tips that `common_ancestor` does not reach. Each commit precedes its parents.
    commits: Vec<ObjectId>,
    /// For each tip, a bit set of the indices of the `commits` that it reaches.
    reachable: HashMap<ObjectId, Vec<u64>>,
}

impl<'a> MergeBaseTable<'a> {
    pub fn build(repo: &'a Repo, tips: BTreeSet<ObjectId>) -> Result<Self> {
        let (mut common_ancestor, mut related_tips) = (tips.first().copied(), Vec::new());
        for tip in tips {
            if let Some(base) = common_ancestor.map(|it| repo.find_merge_base(it, tip)).transpose()?.flatten() {
                common_ancestor = Some(base);
                related_tips.push(tip);
            }
        }
        let describe_failure = || "cannot walk the history of the worktrees";
        let walk = repo.gix.rev_walk(related_tips.iter().copied()).with_hidden(common_ancestor).all();
        let parents = walk.context(describe_failure)?.map(|info| info.map(|it| (it.id, it.parent_ids.to_vec())));
        let parents = parents.collect::<std::result::Result<HashMap<_, _>, _>>().context(describe_failure)?;
        let commits = sort_topologically(&related_tips, &parents);
        let indices: HashMap<_, _> = commits.iter().copied().zip(0_usize..).collect();
        let list_parent_indices = |id| parents.get(id).into_iter().flatten().filter_map(|it| indices.get(it).copied());
        let parent_indices: Vec<Vec<_>> = commits.iter().map(|id| list_parent_indices(id).collect()).collect();
        let mark_reachable = |tip: ObjectId| {
            let mut bits = vec![0_u64; commits.len().div_ceil(WORD_BITS)];
            let mut pending = Vec::from_iter(indices.get(&tip).copied());
            while let Some(index) = pending.pop() {
                let (word, mask) = (&mut bits[index / WORD_BITS], 1 << (index % WORD_BITS));
                if *word & mask == 0 {
                    *word |= mask;
                    pending.extend(&parent_indices[index]);
                }
            }
            (tip, bits)
        };
        let reachable = related_tips.into_iter().map(mark_reachable).collect();
        Ok(Self { repo, common_ancestor, commits, reachable })
    }

    /// Like [`Repo::find_merge_base`], which it calls for a commit that is not in the table.
    pub fn find_merge_base(&self, left: ObjectId, right: ObjectId) -> Result<Option<ObjectId>> {
        let (Some(left_bits), Some(right_bits)) = (self.reachable.get(&left), self.reachable.get(&right)) else {
            return self.repo.find_merge_base(left, right);
        };
        // The first common ancestor in topological order is not an ancestor of another one.
        let mut shared = std::iter::zip(left_bits, right_bits).map(|(left, right)| left & right).enumerate();
        let first = shared.find(|(_, word)| *word != 0);
        let index = first.map(|(word_index, word)| word_index * WORD_BITS + word.trailing_zeros() as usize);
        Ok(index.map(|index| self.commits[index]).or(self.common_ancestor))
    }
}

/// The keys of `parents` that `tips` reach, each before its parents. Commit times cannot give that order.
fn sort_topologically(tips: &[ObjectId], parents: &HashMap<ObjectId, Vec<ObjectId>>) -> Vec<ObjectId> {
    let mut child_counts = HashMap::<_, usize>::new();
    parents.values().flatten().for_each(|parent| *child_counts.entry(parent).or_default() += 1);
    let mut ready: Vec<_> = tips.iter().filter(|tip| !child_counts.contains_key(tip)).collect();
    let mut sorted = Vec::new();
    while let Some(id) = ready.pop() {
        let Some(commit_parents) = parents.get(id) else { continue };
        sorted.push(*id);
        for parent in commit_parents {
            let child_count = child_counts.entry(parent).and_modify(|count| *count -= 1).or_default();
            ready.extend((*child_count == 0).then_some(parent));
        }
    }
    sorted
}
