//! Blocks, conditionals, loops and `try`.

use std::mem;

use super::PowerShellInterpreter;
use super::syntax::tree::{Block, Expression, Head, Loop, Stage, Statement};
use super::value::Value;
use crate::limits::{MAX_LOOP_ITERATIONS, Resource};
use crate::run::{
    BranchOutput, Jump, ShellState, Status, advance_iteration, merge_states, min_failure_count, partition_by_status,
    prune_unlikely_states,
};

type ShellStates = Vec<ShellState>;

impl PowerShellInterpreter<'_, '_> {
    /// Runs `callback` in each state that has no pending jump. Effects common to several states are reported once.
    fn for_each_state(
        &mut self,
        mut states: ShellStates,
        callback: &mut dyn FnMut(&mut Self, ShellState) -> ShellStates,
    ) -> ShellStates {
        let running: ShellStates = states.extract_if(.., |state| state.jump.is_none()).collect();
        let (first_effect, outer_forks) = (self.interpreter.effects.len(), mem::take(&mut self.process.forked_states));
        let mut outputs = Vec::new();
        for state in running {
            if !self.interpreter.budget.consume(Resource::Commands, 1) {
                break;
            }
            let state_first_effect = self.interpreter.effects.len();
            let (after, output) = self.capture_output(self.process.needs_output, |shell| callback(shell, state));
            states.extend(after);
            states.append(&mut self.process.forked_states);
            outputs.push(output);
            self.interpreter.deduplicate_effects(first_effect, state_first_effect);
        }
        self.process.forked_states = outer_forks;
        let are_equal = outputs.windows(2).all(|pair| pair[0] == pair[1]);
        self.process.output.extend(if are_equal { outputs.pop().unwrap_or_default() } else { vec![Value::Unknown] });
        merge_states(states)
    }

    /// The branch's output is known only if every state in `others` is less likely than the states in `taken`.
    fn run_branch(
        &mut self,
        taken: ShellStates,
        others: &[ShellState],
        callback: &dyn Fn(&mut Self, ShellStates) -> ShellStates,
    ) -> ShellStates {
        let Some(branch_output) = BranchOutput::from_states(&taken, others) else { return taken };
        let (after, output) = self.capture_output(self.process.needs_output, |shell| callback(shell, taken));
        match branch_output {
            BranchOutput::Omitted => {}
            BranchOutput::Uncertain if !output.is_empty() => self.emit(Value::Unknown),
            _ => self.process.output.extend(output),
        }
        after
    }

    fn run_block(&mut self, states: ShellStates, block: &[Statement]) -> ShellStates {
        let skipped = states.clone();
        let run = |shell: &mut PowerShellInterpreter| {
            block.iter().fold(states, |states, statement| {
                shell.for_each_state(prune_unlikely_states(states), &mut |shell, state| {
                    shell.run_statement(state, statement)
                })
            })
        };
        self.with_depth_limit(run).unwrap_or(skipped)
    }

    /// Runs a block inside a command or an expression, and merges the resulting states into `state`. `absorbed_jump`
    /// does not propagate out of the block.
    pub(super) fn run_inline_block(
        &mut self,
        state: &mut ShellState,
        block: &[Statement],
        absorbed_jump: Option<Jump>,
    ) {
        if block.is_empty() {
            return;
        }
        let mut states = self.run_block(vec![state.clone()], block);
        states.iter_mut().for_each(|state| _ = state.jump.take_if(|jump| Some(*jump) == absorbed_jump));
        let mut states = prune_unlikely_states(states);
        if min_failure_count(&states).is_some() {
            states.retain(|state| state.jump.is_none());
        }
        if let Some(last) = states.pop() {
            *state = last;
            states.iter().for_each(|other| state.merge_state(other));
        }
    }

    pub(super) fn evaluate_block(&mut self, state: &mut ShellState, block: &[Statement]) -> Value {
        match as_single_expression(block) {
            // Unlike output, a list of one stays a list.
            Some(expression) => self.evaluate(state, expression),
            None => self.capture_value(|shell| shell.run_inline_block(state, block, None)),
        }
    }

    fn run_statement(&mut self, mut state: ShellState, statement: &Statement) -> ShellStates {
        match statement {
            Statement::Chain(pipelines) => return self.run_chain(state, pipelines),
            Statement::If(arms) => return self.run_if(state, arms),
            Statement::Switch { subject, operator, arms } => return self.run_switch(state, subject, operator, arms),
            Statement::ForEach { variable, items, body } => return self.run_foreach(state, variable, items, body),
            Statement::Loop(parts) => return self.run_loop(state, parts),
            Statement::Try { body, catches, finally } => return self.run_try(state, body, catches, finally),
            Statement::Assign { target, operator, value } => {
                let mut value = self.evaluate_block(&mut state, value);
                if let Some(operator) = operator {
                    let old = self.evaluate(&mut state, target);
                    value = self.apply_operator(old, operator, value);
                }
                self.assign(&mut state, target, value);
            }
            Statement::Function(name, script) => {
                self.set_variable(&mut state, &format!("function:{name}"), Value::Script(script.clone()));
            }
            Statement::Jump(jump, value) => {
                let value = self.evaluate_block(&mut state, value);
                if *jump == Jump::Return {
                    self.emit(value);
                }
                state.jump.get_or_insert(*jump);
            }
        }
        vec![state]
    }

    fn run_chain(&mut self, state: ShellState, pipelines: &[(Option<Status>, Vec<Stage>)]) -> ShellStates {
        pipelines.iter().fold(vec![state], |states, (expected, stages)| {
            let run = |shell: &mut Self, states| {
                shell.for_each_state(states, &mut |shell, mut state| {
                    shell.run_pipeline(&mut state, stages);
                    vec![state]
                })
            };
            let Some(expected) = expected else { return run(self, states) };
            let (taken, others) = partition_by_status(states, *expected);
            merge_states([self.run_branch(taken, &others, &run), others].concat())
        })
    }

    /// Partitions `states` into those in which `condition` equals `expected`, and the others.
    fn split_by_condition(
        &mut self,
        states: ShellStates,
        condition: &Block,
        expected: bool,
    ) -> (ShellStates, ShellStates) {
        let tested = self.for_each_state(states, &mut |shell, mut state| {
            let truth =
                if condition.is_empty() { Some(true) } else { shell.evaluate_block(&mut state, condition).to_bool() };
            state.finish_with(Status::from_success(truth))
        });
        partition_by_status(tested, Status::from_success(Some(expected)))
    }

    fn run_if(&mut self, state: ShellState, arms: &[(Option<Block>, Block)]) -> ShellStates {
        let (mut rest, mut finished) = (vec![state], Vec::new());
        for (condition, body) in arms {
            let (taken, others) = match condition {
                Some(condition) => self.split_by_condition(rest, condition, true),
                None => (rest, Vec::new()),
            };
            let bypassing = [others.as_slice(), &finished].concat();
            finished.extend(self.run_branch(taken, &bypassing, &|shell, taken| shell.run_block(taken, body)));
            (rest, finished) = (others, merge_states(finished));
        }
        finished.extend(rest.into_iter().map(|state| ShellState { status: Status::Success, ..state }));
        finished
    }

    fn run_switch(
        &mut self,
        mut state: ShellState,
        subject: &Block,
        operator: &str,
        arms: &[(Option<Expression>, Block)],
    ) -> ShellStates {
        let subject = self.evaluate_block(&mut state, subject);
        let (mut running, mut finished) = (vec![state], Vec::new());
        for item in subject.items() {
            let mut is_unmatched = Some(true);
            for (pattern, body) in arms {
                let mut outcome = is_unmatched;
                running = self.for_each_state(running, &mut |shell, mut state| {
                    shell.set_variable(&mut state, "_", item.clone());
                    outcome = match pattern.as_ref().map(|pattern| shell.evaluate(&mut state, pattern)) {
                        Some(Value::Script(test)) => shell.evaluate_for_item(&mut state, &test, item).to_bool(),
                        Some(pattern) => shell.apply_operator(item.clone(), operator, pattern).to_bool(),
                        None => is_unmatched,
                    };
                    let (taken, others) =
                        partition_by_status(state.finish_with(Status::from_success(outcome)), Status::Success);
                    [shell.run_branch(taken, &others, &|shell, taken| shell.run_block(taken, body)), others].concat()
                });
                if outcome != Some(false) && is_unmatched != Some(false) {
                    is_unmatched = outcome.map(|_| false);
                }
            }
            running = advance_iteration(running, &mut finished);
        }
        [finished, running].concat()
    }

    fn run_foreach(&mut self, mut state: ShellState, variable: &str, items: &Block, body: &Block) -> ShellStates {
        let items = self.evaluate_block(&mut state, items);
        let (mut running, mut finished) = (vec![state], Vec::new());
        for item in items.into_items() {
            // An unknown value may be an empty list.
            let skipping = if item == Value::Unknown { running.clone() } else { Vec::new() };
            running.iter_mut().for_each(|state| self.set_variable(state, variable, item.clone()));
            running = advance_iteration(self.run_block(running, body), &mut finished);
            if running.is_empty() {
                running = skipping;
            }
        }
        [finished, running].concat()
    }

    /// Repeats only while the condition is known to hold and is not constant.
    fn run_loop(&mut self, state: ShellState, parts: &Loop) -> ShellStates {
        let is_infinite = parts.condition.is_empty()
            || matches!(as_single_expression(&parts.condition), Some(Expression::Variable(name)) if name == "true");
        let (mut running, mut finished) = (self.run_block(vec![state], &parts.start), Vec::new());
        for iteration in 1..=MAX_LOOP_ITERATIONS {
            let (before, first_effect) = (running.clone(), self.interpreter.effects.len());
            let mut is_certain = !is_infinite;
            if iteration > 1 || !parts.tests_last {
                let (taken, others) = self.split_by_condition(running, &parts.condition, !parts.is_until);
                is_certain &= others.is_empty();
                finished.extend(others);
                running = taken;
            }
            running = advance_iteration(self.run_block(running, &parts.body), &mut finished);
            running = self.run_block(running, &parts.step);
            if !is_certain || running.is_empty() || running == before {
                break;
            } else if iteration == MAX_LOOP_ITERATIONS && self.interpreter.effects.len() > first_effect {
                self.interpreter.budget.record_unchecked(format!("part of a loop: over {MAX_LOOP_ITERATIONS} rounds"));
            }
        }
        [finished, running].concat()
    }

    fn run_try(&mut self, state: ShellState, body: &Block, catches: &[Block], finally: &Block) -> ShellStates {
        let mut states = self.run_block(vec![state.clone()], body);
        if !catches.is_empty() {
            let mut failed: ShellStates = states.extract_if(.., |state| state.jump == Some(Jump::Throw)).collect();
            if failed.is_empty() {
                // Any statement may throw, so add an unlikely failure state.
                let last = states.first().unwrap_or(&state);
                failed.push(ShellState { unlikely_failure_count: last.unlikely_failure_count + 1, ..last.clone() });
            }
            for state in &mut failed {
                state.jump = None;
                self.set_variable(state, "_", Value::Unknown);
            }
            for catch in catches {
                let handled = self.run_branch(failed.clone(), &states, &|shell, failed| shell.run_block(failed, catch));
                states = merge_states([states, handled].concat());
            }
        }
        let (first_effect, mut finished) = (self.interpreter.effects.len(), Vec::new());
        for mut state in prune_unlikely_states(states) {
            let (jump, state_first_effect) = (state.jump.take(), self.interpreter.effects.len());
            let after = self.run_block(vec![state], finally);
            finished.extend(after.into_iter().map(|state| ShellState { jump: state.jump.or(jump), ..state }));
            self.interpreter.deduplicate_effects(first_effect, state_first_effect);
        }
        finished
    }
}

fn as_single_expression(block: &[Statement]) -> Option<&Expression> {
    let [Statement::Chain(pipelines)] = block else { return None };
    let [(_, stages)] = pipelines.as_slice() else { return None };
    match stages.as_slice() {
        [Stage { head: Head::Value(expression), redirects, .. }] if redirects.is_empty() => Some(expression),
        _ => None,
    }
}
