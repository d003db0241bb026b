//! Lists, pipelines, subshells, conditionals and loops.

use std::mem;
use std::rc::Rc;

use brush_parser::ast::{self, AndOr, CaseItemPostAction, Command, CompoundCommand, CompoundList, SeparatorOperator};

use super::shell_state::{
    BranchOutput, Function, Jump, advance_iteration, merge_states, partition_by_status, prune_unlikely_states,
};
use super::{Interpreter, ShellOption, ShellState, Status};
use crate::expand::GlobMode;
use crate::limits::Resource;
use crate::stream::Stream;
use crate::text;

type ShellStates = Vec<ShellState>;
/// Not generic, so that the functions which take one are compiled once.
pub(super) type StateCallback<'c, I> = &'c dyn Fn(&mut I, ShellState) -> ShellStates;

impl Interpreter<'_> {
    /// Runs `callback` in each state that has no pending jump. Effects common to several states are reported once.
    fn for_each_state(&mut self, mut states: ShellStates, callback: StateCallback<Self>) -> ShellStates {
        let running: ShellStates = states.extract_if(.., |state| state.jump.is_none()).collect();
        let (first_effect, is_single_state) = (self.effects.len(), running.len() == 1);
        let input = if is_single_state { Stream::default() } else { self.input.clone() };
        let mut outputs = Vec::new();
        for state in running {
            if !self.budget.consume(Resource::Commands, 1) {
                break;
            }
            if !is_single_state {
                self.input = input.clone();
            }
            let state_first_effect = self.effects.len();
            let (after, mut output) = self.capture_output(|interpreter| callback(interpreter, state));
            self.output.take_files_from(&mut output);
            states.extend(after);
            outputs.push(output);
            self.deduplicate_effects(first_effect, state_first_effect);
        }
        let are_equal = outputs.windows(2).all(|pair| pair[0].to_content() == pair[1].to_content());
        self.output.append(if are_equal { outputs.pop().unwrap_or_default() } else { Stream::unknown() });
        merge_states(states)
    }

    /// Runs `callback` in the states `taken`. Its output is known only if every state in `others` is less likely.
    fn run_branch(
        &mut self,
        taken: ShellStates,
        others: &[ShellState],
        callback: &dyn Fn(&mut Self, ShellStates) -> ShellStates,
    ) -> ShellStates {
        let Some(branch_output) = BranchOutput::from_states(&taken, others) else { return taken };
        let (after, mut output) = self.capture_output(|interpreter| callback(interpreter, taken));
        self.output.take_files_from(&mut output);
        match branch_output {
            BranchOutput::Omitted => {}
            BranchOutput::Uncertain if !output.is_empty() => self.print_unknown(),
            _ => self.output.append(output),
        }
        after
    }

    fn run_as_condition(&mut self, callback: impl FnOnce(&mut Self) -> ShellStates) -> ShellStates {
        self.condition_depth += 1;
        let states = callback(self);
        self.condition_depth -= 1;
        states
    }

    /// Runs `callback` in a copy of `state`, and returns its exit status.
    pub fn run_subshell(&mut self, state: &ShellState, callback: StateCallback<Self>) -> Status {
        let final_states = callback(self, ShellState { exit_trap: None, ..state.clone() });
        let final_states =
            prune_unlikely_states(final_states.into_iter().map(|state| ShellState { jump: None, ..state }).collect());
        let status = final_states.iter().map(|state| state.status).reduce(Status::merge).unwrap_or(Status::Unknown);
        if final_states.iter().any(|state| state.exit_trap.is_some()) {
            self.for_each_state(final_states, &|interpreter, mut state| match state.exit_trap.take() {
                Some(trap) => interpreter.run_code(state, &trap),
                None => Vec::new(),
            });
        }
        status
    }

    /// Returns the output of a substitution.
    pub fn run_substitution(&mut self, state: &mut ShellState, callback: StateCallback<Self>) -> Stream {
        let outer_reads = std::mem::take(&mut self.substituted_reads);
        let (status, output) = self.capture_output(|interpreter| interpreter.run_subshell(state, callback));
        state.status = status;
        self.substituted_reads = outer_reads;
        self.substituted_reads.extend(output.reads.iter().cloned());
        output
    }

    pub(super) fn run_list(&mut self, mut states: ShellStates, list: &CompoundList) -> ShellStates {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            states = prune_unlikely_states(states);
            states = match separator {
                SeparatorOperator::Sequence => self.run_and_or_list(states, chain),
                SeparatorOperator::Async => self.for_each_state(states, &|interpreter, state| {
                    interpreter.has_background_job = true;
                    interpreter
                        .run_subshell(&state, &|interpreter, state| interpreter.run_and_or_list(vec![state], chain));
                    state.finish_with(Status::Success)
                }),
            };
        }
        states
    }

    fn run_and_or_list(&mut self, states: ShellStates, chain: &ast::AndOrList) -> ShellStates {
        let mut states = self.run_and_or_item(states, &chain.first, chain.additional.is_empty());
        for (index, next) in chain.additional.iter().enumerate() {
            let (expected, pipeline) = match next {
                AndOr::And(pipeline) => (Status::Success, pipeline),
                AndOr::Or(pipeline) => (Status::Failure, pipeline),
            };
            let (taken, others) = partition_by_status(states, expected);
            let is_last = index + 1 == chain.additional.len();
            states = self.run_branch(taken, &others, &|interpreter, taken| {
                interpreter.run_and_or_item(taken, pipeline, is_last)
            });
            states.extend(others);
            states = merge_states(states);
        }
        states
    }

    /// Runs one pipeline of an and-or list.
    fn run_and_or_item(&mut self, states: ShellStates, pipeline: &ast::Pipeline, is_last: bool) -> ShellStates {
        let is_tested = !is_last || pipeline.bang;
        let run = |interpreter: &mut Self| interpreter.run_pipeline(states, &pipeline.seq);
        let mut states = if is_tested { self.run_as_condition(run) } else { run(self) };
        let may_exit =
            !is_tested && self.condition_depth == 0 && matches!(pipeline.seq.as_slice(), [Command::Simple(_)]);
        for state in states.iter_mut().filter(|state| state.jump.is_none()) {
            if pipeline.bang {
                state.status = state.status.negated();
            } else if may_exit && state.status == Status::Failure && state.has_option(ShellOption::ErrExit) {
                state.jump = Some(Jump::Exit);
            }
        }
        states
    }

    fn run_pipeline(&mut self, states: ShellStates, commands: &[Command]) -> ShellStates {
        if let [command] = commands {
            return self.run_command(states, command);
        }
        self.for_each_state(states, &|interpreter, state| {
            let outer = interpreter.input.clone();
            for command in commands {
                let run = |interpreter: &mut Self, state| interpreter.run_command(vec![state], command);
                interpreter.input = interpreter.capture_output(|interpreter| interpreter.run_subshell(&state, &run)).1;
            }
            let output = mem::replace(&mut interpreter.input, outer);
            interpreter.output.append(output);
            state.finish_with(Status::Unknown)
        })
    }

    fn run_command(&mut self, states: ShellStates, command: &Command) -> ShellStates {
        match command {
            Command::Simple(simple) => {
                self.for_each_state(states, &|interpreter, state| interpreter.run_simple_command(state, simple))
            }
            Command::Compound(compound, redirects) => {
                self.run_redirected_compound(states, compound, redirects.as_ref())
            }
            Command::Function(definition) => {
                let function = Function(Rc::new(definition.body.clone()));
                self.for_each_state(states, &|_, mut state| {
                    Rc::make_mut(&mut state.functions).insert(definition.fname.value.clone().into(), function.clone());
                    state.finish_with(Status::Success)
                })
            }
        }
    }

    pub(super) fn run_redirected_compound(
        &mut self,
        states: ShellStates,
        compound: &CompoundCommand,
        redirects: Option<&ast::RedirectList>,
    ) -> ShellStates {
        let skipped = states.clone();
        let run = |interpreter: &mut Self| match redirects {
            None => interpreter.run_compound(states, compound),
            Some(redirects) => interpreter.for_each_state(states, &|interpreter, state| {
                interpreter.with_redirections(state, &Vec::from_iter(&redirects.0), &|interpreter, state| {
                    interpreter.run_compound(vec![state], compound)
                })
            }),
        };
        self.with_depth_limit(run).unwrap_or(skipped)
    }

    fn run_compound(&mut self, states: ShellStates, compound: &CompoundCommand) -> ShellStates {
        match compound {
            CompoundCommand::BraceGroup(group) => self.run_list(states, &group.list),
            CompoundCommand::Subshell(inner) => self.for_each_state(states, &|interpreter, state| {
                let status = interpreter
                    .run_subshell(&state, &|interpreter, state| interpreter.run_list(vec![state], &inner.list));
                state.finish_with(status)
            }),
            CompoundCommand::IfClause(clause) => self.run_if(states, clause),
            CompoundCommand::CaseClause(clause) => {
                self.for_each_state(states, &|interpreter, state| interpreter.run_case(state, clause))
            }
            CompoundCommand::ForClause(clause) => {
                self.for_each_state(states, &|interpreter, state| interpreter.run_for_loop(state, clause))
            }
            CompoundCommand::WhileClause(clause) => self.for_each_state(states, &|interpreter, state| {
                interpreter.run_while_loop(state, clause, Status::Success)
            }),
            CompoundCommand::UntilClause(clause) => self.for_each_state(states, &|interpreter, state| {
                interpreter.run_while_loop(state, clause, Status::Failure)
            }),
            CompoundCommand::ExtendedTest(test) => self.for_each_state(states, &|interpreter, mut state| {
                let outcome = interpreter.evaluate_extended_test(&mut state, &test.expr);
                state.finish_with(Status::from_success(outcome))
            }),
            // These are rewritten before parsing.
            CompoundCommand::Arithmetic(_)
            | CompoundCommand::ArithmeticForClause(_)
            | CompoundCommand::Coprocess(_) => states,
        }
    }

    fn run_if(&mut self, mut rest: ShellStates, clause: &ast::IfClauseCommand) -> ShellStates {
        let elses = clause.elses.iter().flatten().map(|arm| (arm.condition.as_ref(), &arm.body));
        let mut finished = Vec::new();
        for (condition, body) in [(Some(&clause.condition), &clause.then)].into_iter().chain(elses) {
            let (taken, others) = match condition {
                Some(condition) => partition_by_status(
                    self.run_as_condition(|interpreter| interpreter.run_list(rest, condition)),
                    Status::Success,
                ),
                None => (rest, Vec::new()),
            };
            let bypassing = [others.as_slice(), &finished].concat();
            finished
                .extend(self.run_branch(taken, &bypassing, &|interpreter, taken| interpreter.run_list(taken, body)));
            rest = others;
        }
        finished.extend(rest.into_iter().map(|state| ShellState { status: Status::Success, ..state }));
        merge_states(finished)
    }

    fn run_case(&mut self, mut state: ShellState, clause: &ast::CaseClauseCommand) -> ShellStates {
        let value = self.expand_value(&mut state, &clause.value.value);
        let (mut finished, mut falls_through) = (Vec::new(), false);
        for item in &clause.cases {
            let mut outcomes = Vec::new();
            for pattern in &item.patterns {
                outcomes
                    .push(super::conditions::match_pattern(&self.expand_pattern(&mut state, &pattern.value), &value));
            }
            let is_certain = outcomes.contains(&Some(true));
            if !(is_certain || falls_through || outcomes.contains(&None)) {
                continue;
            }
            let bypassing = if is_certain && finished.is_empty() { &[] } else { std::slice::from_ref(&state) };
            finished.extend(self.run_branch(vec![state.clone()], bypassing, &|interpreter, taken| match &item.cmd {
                Some(body) => interpreter.run_list(taken, body),
                None => taken,
            }));
            falls_through = matches!(item.post_action, CaseItemPostAction::UnconditionallyExecuteNextCaseItem);
            if is_certain && matches!(item.post_action, CaseItemPostAction::ExitCase) {
                return finished;
            }
        }
        finished.push(state);
        finished
    }

    fn run_for_loop(&mut self, mut state: ShellState, clause: &ast::ForClauseCommand) -> ShellStates {
        let values = match &clause.values {
            Some(words) => {
                words.iter().flat_map(|word| self.expand_arguments(&mut state, &word.value, GlobMode::Expand)).collect()
            }
            None => state.arguments.get(1..).unwrap_or_default().to_vec(),
        };
        let (mut running, mut finished) = (vec![state], Vec::new());
        for value in values {
            // An unknown word may expand to zero words.
            let skipping = if text::is_known(&value) { Vec::new() } else { running.clone() };
            for state in &mut running {
                self.assign_variable(state, &clause.variable_name, vec![value.clone()]);
            }
            running = advance_iteration(self.run_list(running, &clause.body.list), &mut finished);
            if running.is_empty() {
                running = skipping;
            }
        }
        finished.extend(running);
        finished
    }

    /// Repeats only while the condition is known to hold and the loop consumes input or arguments.
    fn run_while_loop(
        &mut self,
        state: ShellState,
        clause: &ast::WhileOrUntilClauseCommand,
        expected: Status,
    ) -> ShellStates {
        let (mut running, mut finished) = (vec![state], Vec::new());
        loop {
            let remaining_input = |interpreter: &Self, states: &ShellStates| {
                (interpreter.input.literal_size(), states.iter().map(|state| state.arguments.len()).max())
            };
            let before = remaining_input(self, &running);
            let (taken, others) = partition_by_status(
                self.run_as_condition(|interpreter| interpreter.run_list(running, &clause.0)),
                expected,
            );
            running = advance_iteration(self.run_list(taken, &clause.1.list), &mut finished);
            let should_continue = others.is_empty() && remaining_input(self, &running) != before;
            finished.extend(others);
            if !should_continue || running.is_empty() {
                finished.extend(running);
                return finished.into_iter().map(|state| ShellState { status: Status::Unknown, ..state }).collect();
            }
        }
    }
}
