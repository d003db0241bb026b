//! One possible state of the shell. A conditional with an unknown result produces several.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use brush_parser::ast::FunctionBody;
use strum::EnumCount;

use crate::limits::MAX_STATES;
use crate::powershell::Scopes;
use crate::text::{self, Text};

/// The exit status of the last command.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Status {
    #[default]
    Success,
    Failure,
    /// Its failure branch is analyzed, but the resulting state is dropped: `mkdir a && cd a; rm b` removes `a/b`.
    LikelySuccess,
    Unknown,
}

impl Status {
    pub fn from_success(succeeded: Option<bool>) -> Self {
        succeeded.map_or(Self::Unknown, |succeeded| if succeeded { Self::Success } else { Self::Failure })
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Success => Self::Failure,
            Self::Failure => Self::Success,
            _ => Self::Unknown,
        }
    }

    pub fn merge(self, other: Self) -> Self {
        if self == other { self } else { Self::Unknown }
    }
}

/// The options of `set` and `shopt` that change effects.
#[derive(Clone, Copy, strum::EnumCount, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ShellOption {
    AllExport,
    DotGlob,
    ErrExit,
    GlobStar,
    NoGlob,
    NullGlob,
}

/// Why commands are being skipped.
#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Break(usize),
    Continue(usize),
    Return,
    Exit,
    /// An error that PowerShell can catch.
    Throw,
}

#[derive(Clone, Default, PartialEq)]
pub struct Variable {
    /// Empty when unset, several for an array.
    pub values: Vec<Text>,
    pub exported: bool,
}

#[derive(Clone)]
pub struct Function(pub Rc<FunctionBody>);

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct ShellState {
    /// The logical path, as `pwd` prints it. `None` when unknown.
    pub cwd: Option<PathBuf>,
    pub directory_stack: Rc<Vec<Option<PathBuf>>>,
    /// The variables that the command line set. Others come from the environment.
    pub variables: Rc<BTreeMap<String, Rc<Variable>>>,
    pub environment_cleared: bool,
    /// The variables that `local` shadows in the running function.
    pub shadowed_variables: Vec<(String, Option<Rc<Variable>>)>,
    /// `$0`, `$1` and so on.
    pub arguments: Rc<Vec<Text>>,
    pub functions: Rc<HashMap<Text, Function>>,
    /// PowerShell's variables and functions.
    pub scopes: Scopes,
    /// Indexed by [`ShellOption`].
    pub options: [bool; ShellOption::COUNT],
    pub exit_trap: Option<Rc<[u8]>>,
    pub status: Status,
    pub jump: Option<Jump>,
    /// The number of unlikely failures on the path to this state.
    pub unlikely_failure_count: usize,
}

impl ShellState {
    pub fn new(cwd: Option<PathBuf>) -> Self {
        Self { cwd, arguments: Rc::new(vec![b"bash".to_vec()]), ..Self::default() }
    }

    pub fn cwd(&self) -> Option<&Path> {
        self.cwd.as_deref()
    }

    pub fn has_option(&self, option: ShellOption) -> bool {
        self.options[option as usize]
    }

    /// Sets an option of `set` or `shopt`. Ignores options that do not change effects.
    pub fn set_option(&mut self, name: &[u8], is_enabled: bool) {
        if let Ok(option) = String::from_utf8_lossy(name).parse::<ShellOption>() {
            self.options[option as usize] = is_enabled;
        }
    }

    /// Returns this state with `status`, as a command's only resulting state.
    pub fn finish_with(mut self, status: Status) -> Vec<Self> {
        self.status = status;
        vec![self]
    }

    /// The state of a new shell that is started from this one.
    pub fn build_child(&self) -> Self {
        let mut variables = BTreeMap::clone(&self.variables);
        variables.retain(|_, variable| variable.exported);
        Self {
            variables: Rc::new(variables),
            environment_cleared: self.environment_cleared,
            // They may have been exported.
            functions: self.functions.clone(),
            ..Self::new(self.cwd.clone())
        }
    }

    fn differs_only_in_status(&self, other: &mut Self) -> bool {
        let status = std::mem::replace(&mut other.status, self.status);
        let same = self == other;
        other.status = status;
        same
    }

    /// Merges `other` into this state. Differing values become unknown.
    pub fn merge_state(&mut self, other: &Self) {
        self.status = self.status.merge(other.status);
        self.unlikely_failure_count = self.unlikely_failure_count.min(other.unlikely_failure_count);
        self.cwd.take_if(|cwd| other.cwd() != Some(cwd));
        if self.arguments != other.arguments {
            self.arguments = Rc::new(self.arguments.iter().take(1).cloned().chain([text::unknown()]).collect());
        }
        let names = self.variables.keys().chain(other.variables.keys());
        let differing = names.filter(|name| self.variables.get(*name) != other.variables.get(*name));
        for name in differing.cloned().collect::<Vec<_>>() {
            let exported = [&*self, other]
                .iter()
                .any(|state| state.variables.get(&name).is_some_and(|variable| variable.exported));
            self.set_variable(&name, Variable { values: vec![text::unknown()], exported });
        }
        self.scopes.merge(&other.scopes);
        let functions = Rc::make_mut(&mut self.functions);
        functions.extend(other.functions.iter().map(|(name, function)| (name.clone(), function.clone())));
    }
}

/// Deduplicates `states`, and merges the most similar ones beyond `MAX_STATES`.
pub fn merge_states(states: Vec<ShellState>) -> Vec<ShellState> {
    if states.len() < 2 {
        return states;
    }
    let mut merged: Vec<ShellState> = Vec::new();
    for mut state in states {
        if let Some(duplicate) = merged.iter_mut().find(|existing| existing.differs_only_in_status(&mut state)) {
            duplicate.status = duplicate.status.merge(state.status);
            continue;
        }
        let candidates = merged.iter_mut().filter(|existing| existing.jump == state.jump).collect::<Vec<_>>();
        let is_full = candidates.len() >= MAX_STATES;
        match candidates.into_iter().max_by_key(|existing| existing.cwd == state.cwd) {
            Some(closest) if is_full => closest.merge_state(&state),
            _ => merged.push(state),
        }
    }
    merged
}

/// Returns the lowest `unlikely_failure_count` among the states without a pending jump.
pub fn min_failure_count(states: &[ShellState]) -> Option<usize> {
    states.iter().filter(|state| state.jump.is_none()).map(|state| state.unlikely_failure_count).min()
}

/// Removes the states that are reached only through an unlikely failure.
pub fn prune_unlikely_states(mut states: Vec<ShellState>) -> Vec<ShellState> {
    let (min_count, initial_count) = (min_failure_count(&states), states.len());
    states.retain(|state| state.jump.is_some() || Some(state.unlikely_failure_count) == min_count);
    if states.len() < initial_count {
        for state in states.iter_mut().filter(|state| state.status == Status::Success) {
            state.status = Status::LikelySuccess;
        }
    }
    merge_states(states)
}

/// Partitions `states` into those whose last status is `expected`, and the others.
pub fn partition_by_status(states: Vec<ShellState>, expected: Status) -> (Vec<ShellState>, Vec<ShellState>) {
    let mut decided = Vec::new();
    for mut state in states {
        if state.jump.is_none() && matches!(state.status, Status::Unknown | Status::LikelySuccess) {
            let unlikely_failure_count =
                state.unlikely_failure_count + usize::from(state.status == Status::LikelySuccess);
            decided.push(ShellState { status: Status::Failure, unlikely_failure_count, ..state.clone() });
            state.status = Status::Success;
        }
        decided.push(state);
    }
    decided.into_iter().partition(|state| state.jump.is_none() && state.status == expected)
}

/// After a loop body: returns the states that iterate again, and adds those that exit the loop to `finished`.
pub fn advance_iteration(states: Vec<ShellState>, finished: &mut Vec<ShellState>) -> Vec<ShellState> {
    let mut running = Vec::new();
    for state in states {
        let (group, jump) = match state.jump {
            None | Some(Jump::Continue(..=1)) => (&mut running, None),
            Some(Jump::Break(..=1)) => (&mut *finished, None),
            Some(Jump::Break(levels)) => (&mut *finished, Some(Jump::Break(levels - 1))),
            Some(Jump::Continue(levels)) => (&mut *finished, Some(Jump::Continue(levels - 1))),
            other => (&mut *finished, other),
        };
        group.push(ShellState { jump, ..state });
    }
    *finished = merge_states(std::mem::take(finished));
    prune_unlikely_states(running)
}

/// What a conditional branch contributes to the output of its command.
pub enum BranchOutput {
    /// The branch runs only after an unlikely failure.
    Omitted,
    /// The branch may or may not run.
    Uncertain,
    Included,
}

impl BranchOutput {
    /// Compares the states that enter the branch with the `others`, which bypass it. `None` if no state enters it.
    pub fn from_states(taken: &[ShellState], others: &[ShellState]) -> Option<Self> {
        let failure_count = min_failure_count(taken)?;
        Some(match min_failure_count(others) {
            Some(other) if other < failure_count => Self::Omitted,
            Some(other) if other == failure_count => Self::Uncertain,
            _ => Self::Included,
        })
    }
}
