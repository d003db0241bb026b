//! The dependency graph of a plan's steps.

use std::collections::{BTreeMap, BTreeSet};

use super::{Finding, Kind, Plan, Status, Step, StepId};

pub(super) struct DependencyGraph<'a> {
    steps: &'a [Step],
    /// The first step with each id.
    by_id: BTreeMap<&'a StepId, usize>,
    /// The transitive closure: `depends_on[a][b]` is true if step `a` depends on step `b`.
    depends_on: Vec<Vec<bool>>,
}

impl<'a> DependencyGraph<'a> {
    pub fn from_plan(plan: &'a Plan) -> Self {
        let steps = &plan.steps[..];
        let by_id: BTreeMap<_, _> = steps.iter().enumerate().rev().map(|(index, step)| (&step.id, index)).collect();
        let direct = |step: &Step| step.depends_on.iter().filter_map(|id| by_id.get(id).copied()).collect();
        let direct: Vec<BTreeSet<_>> = steps.iter().map(direct).collect();
        let compute_reachable = |start: usize| {
            let (mut reached, mut pending) = (vec![false; steps.len()], vec![start]);
            while let Some(index) = pending.pop() {
                pending.extend(direct[index].iter().filter(|&&next| !std::mem::replace(&mut reached[next], true)));
            }
            reached
        };
        Self { steps, by_id, depends_on: (0..steps.len()).map(compute_reachable).collect() }
    }

    /// The other steps that a step depends on, directly or not.
    pub fn transitive_dependencies(&self, index: usize) -> impl Iterator<Item = &'a Step> {
        let others = self.steps.iter().enumerate();
        others.filter(move |&(other, _)| other != index && self.depends_on[index][other]).map(|(_, step)| step)
    }

    pub fn are_independent(&self, one: usize, other: usize) -> bool {
        !self.depends_on[one][other] && !self.depends_on[other][one]
    }

    pub fn find_errors(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let mut block = |kind, id: &StepId, message: &str| {
                findings.push(Finding::new(step, kind, &id.0, (Status::Blocked, message.to_owned())));
            };
            if self.by_id.get(&step.id) != Some(&index) {
                block(Kind::Id, &step.id, "an earlier step has the same id");
            }
            for id in BTreeSet::from_iter(&step.depends_on) {
                match self.by_id.get(id) {
                    None => block(Kind::Dependency, id, "the plan has no such step"),
                    Some(&other) if self.depends_on[other][index] => {
                        block(Kind::Dependency, id, "a cycle: that step depends on this one, directly or not");
                    }
                    Some(_) => {}
                }
            }
        }
        findings
    }
}
