//! What the sessions and the person do, apart from landing.

use std::time::Instant;

use fastrand::Rng;
use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use super::{FILES, SCRIPT_FILES, Soak};

impl Soak {
    /// Appends a line to a file, or destroys the file, in a call that no gate can predict. Returns `None` if the
    /// session died.
    pub(super) fn run_script_call(&self, agent: &Agent, file: &str, should_destroy: bool, rng: &mut Rng) -> Option<()> {
        let read_file = || std::fs::read_to_string(agent.checkout.path(file)).unwrap_or_default();
        let line = format!("work script {:016x}", fastrand::u64(..));
        let code = match (should_destroy, rng.bool()) {
            (false, _) => format!("print('{line}', file=open('{file}', 'a'))"),
            (true, false) => format!("open('{file}', 'w')"),
            (true, true) => format!("import os; os.remove('{file}')"),
        };
        let (command, earlier_content) = (format!("python3 -ISc \"{code}\""), read_file());
        let call = agent.build_call("Bash", json!({ "command": command }));
        if !self.evaluate_hook(agent, "PreToolUse", &call, rng)? {
            return Some(());
        }
        let mut unobserved_lines = self.unobserved_lines[&agent.checkout.root].lock().unwrap();
        unobserved_lines.retain(|line| !earlier_content.contains(line));
        let content = read_file();
        if !should_destroy {
            agent.bash(&command).assert_success();
            unobserved_lines.insert(line.clone());
            self.state.lock().unwrap().written_lines.push(line.clone());
        } else if !content.is_empty() && !content.lines().any(|line| unobserved_lines.contains(line)) {
            agent.bash(&command).assert_success();
            self.increment_counter("files destroyed");
        }
        drop(unobserved_lines);
        if self.evaluate_hook(agent, "PostToolUse", &call, rng)? {
            self.unobserved_lines[&agent.checkout.root].lock().unwrap().remove(&line);
        }
        Some(())
    }

    /// Reverts the newest call of `agent` that changed `file`. Returns `None` if the session died.
    pub(super) fn run_undo(&self, agent: &Agent, file: &str, rng: &mut Rng) -> Option<()> {
        let timeline = agent.sh(&format!("gatepost timeline --json -n 1 {file} --session {}", agent.id)).run();
        let row = timeline.parse_json().get(0).cloned().unwrap_or_default();
        if row["session"] != agent.id || row["origin"] != "call" {
            return Some(());
        }
        let command = format!("gatepost undo {} -- {file}", row["id"]);
        let call = agent.build_call("Bash", json!({ "command": command }));
        if !self.evaluate_hook(agent, "PreToolUse", &call, rng)? {
            return Some(());
        }
        // No script may write between the undo's checkpoint and its own write.
        let script_lock = self.unobserved_lines[&agent.checkout.root].lock().unwrap();
        let output = self.run_until_not_killed(&agent.checkout, || agent.bash(&command), rng);
        drop(script_lock);
        match output.status.code() {
            Some(0) => self.increment_counter("undos"),
            Some(1) => self.increment_counter("undos with a conflict"),
            _ => panic!("{command}: {output:?}"),
        }
        self.evaluate_hook(agent, "PostToolUse", &call, rng).map(drop)
    }

    /// Returns `None` if the session died during the step.
    fn run_session_step(&self, agent: &Agent, incarnation: &str, rng: &mut Rng) -> Option<()> {
        if rng.u8(..3) == 0 {
            let file = rng.choice(SCRIPT_FILES).unwrap();
            self.run_script_call(agent, file, false, rng)?;
            self.run_script_call(agent, file, true, rng)?;
            return if rng.bool() { self.run_undo(agent, file, rng) } else { Some(()) };
        }
        let (checkout, file) = (&agent.checkout, rng.choice(FILES).unwrap());
        let call = agent.build_edit_call(file, "line 1.", "line 1.");
        if !self.evaluate_hook(agent, "PreToolUse", &call, rng)? {
            return Some(());
        }
        assert!(
            self.state.lock().unwrap().being_written.insert(checkout.path(file)),
            "two sessions are writing {file}"
        );
        let uncommitted = checkout.sh(&format!("git show HEAD:{file} | grep -vxFf - {file}")).run().stdout;
        for author in uncommitted.lines().filter_map(|line| line.split(' ').nth(1)) {
            assert!(
                author == incarnation || !self.state.lock().unwrap().live_incarnations.contains(author),
                "{incarnation} and {author} hold {file}"
            );
        }
        self.append_unique_line(checkout, file, incarnation);
        self.state.lock().unwrap().being_written.remove(&checkout.path(file));
        (rng.u8(..16) > 0).then_some(())?;
        self.evaluate_hook(agent, "PostToolUse", &call, rng)?;
        let (counter, command) = match rng.u8(..10) {
            0..=3 => ("commits", format!("git commit -qm Change -- {file}")),
            4 => ("stashes", format!("git stash push -q -m {incarnation} -- {file}")),
            5 => ("discards", format!("git checkout -q HEAD -- {file}")),
            6 => ("pushes", format!("git push -qf origin HEAD:refs/heads/{}", agent.id)),
            7 => ("numbers", "gatepost alloc adr".to_owned()),
            8 => ("locks", format!("gatepost lock shared --slots 2 -- gatepost claim take {incarnation}")),
            _ => return self.run_undo(agent, file, rng),
        };
        let call = agent.build_call("Bash", json!({ "command": command }));
        if self.evaluate_hook(agent, "PreToolUse", &call, rng)? {
            if let Some(stdout) = self.run_for_stdout(checkout, agent.bash(&command), rng) {
                self.increment_counter(counter);
                self.state.lock().unwrap().numbers.extend((counter == "numbers").then_some(stdout));
            }
            self.evaluate_hook(agent, "PostToolUse", &call, rng)?;
        }
        Some(())
    }

    pub(super) fn run_session(&self, checkout: &Checkout, id: &str, rng: &mut Rng) {
        let mut agent = Agent::start(checkout, id);
        for incarnation in (0..).map(|number| format!("{id}-{number}")) {
            self.state.lock().unwrap().live_incarnations.insert(incarnation.clone());
            while Instant::now() < self.deadline && self.run_session_step(&agent, &incarnation, rng).is_some() {}
            self.state.lock().unwrap().live_incarnations.remove(&incarnation);
            if Instant::now() >= self.deadline {
                return;
            }
            // Dropping the previous `agent` kills its process. The next one resumes the session or starts a new one.
            agent = Agent::without_session_start(checkout, if rng.bool() { id } else { &incarnation });
            agent.send_event("SessionStart", json!({ "source": "resume" }));
            self.increment_counter("sessions killed");
        }
    }

    pub(super) fn run_person(&self, repo: &Checkout, rng: &mut Rng) {
        for round in (0..).take_while(|_| Instant::now() < self.deadline) {
            self.append_unique_line(repo, "own.txt", "person");
            let command = [
                "git commit -qm Mine -- own.txt",
                "git stash push -q -- own.txt",
                "git push -q origin HEAD:refs/heads/person",
            ];
            self.run_for_stdout(repo, repo.sh(rng.choice(command).unwrap()), rng);
            if let Some(path) = self.run_for_stdout(repo, repo.sh(&format!("gatepost worktree new short-{round}")), rng)
            {
                self.append_unique_line(
                    &repo.environment.create_directory(path),
                    if rng.u8(..8) == 0 { "new.txt" } else { ".env" },
                    "person",
                );
            }
            let pruned = self.run_for_stdout(repo, repo.sh("gatepost worktree prune --apply --idle-hours 0"), rng);
            pruned
                .unwrap_or_default()
                .matches("brings it back")
                .for_each(|_| self.increment_counter("worktrees pruned"));
        }
    }
}
