//! The `process` gate, on processes that each test starts under a unique name.
//!
//! A command that selects processes by name or port is only evaluated. The oracles list processes, or send signal 0.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};

use gatepost_fixtures::{Agent, Checkout, Client, Cmd, FakeClientSession, wait_until};
use serde_json::json;

use crate::{create_installed_repo, create_repo, generate_token};

/// Returns a name of 10 characters that no other test uses.
fn generate_unique_name(checkout: &Checkout) -> String {
    let directory_name = checkout.environment.root.file_name().unwrap().to_str().unwrap();
    format!("gp_{}_", &directory_name[directory_name.len() - 6..]).to_lowercase()
}

/// A `cat` that runs under another name until it is dropped.
struct NamedProcess(Child);

impl NamedProcess {
    /// `shell` builds the command that starts it. It keeps `listener` open.
    fn start(shell: impl FnOnce(&str) -> Cmd, name: &str, argument: &str, listener: Option<TcpListener>) -> Self {
        let mut command =
            shell(&format!("ln -sf \"$(command -v cat)\" ~/{name} && exec ~/{name} - {argument}")).command;
        let output = listener.map_or_else(Stdio::null, |listener| OwnedFd::from(listener).into());
        let process = Self(command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null()).spawn().unwrap());
        wait_until(|| {
            std::fs::read(format!("/proc/{}/cmdline", process.pid())).unwrap().starts_with(b"/")
                && process.has_name(name)
        });
        process
    }

    fn has_name(&self, name: &str) -> bool {
        name.starts_with(std::fs::read_to_string(format!("/proc/{}/comm", self.pid())).unwrap().trim())
    }

    fn pid(&self) -> u32 {
        self.0.id()
    }

    fn is_running(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for NamedProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn open_listener() -> (Option<TcpListener>, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (Some(listener), port)
}

fn parse_pids(text: &str) -> BTreeSet<u32> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
        .filter_map(|word| word.parse().ok())
        .filter(|&pid| pid != 0)
        .collect()
}

#[test]
#[ignore = "needs procps, psmisc and lsof"]
fn predicted_targets_equal_those_of_the_real_programs() {
    let repo = create_repo();
    let (name, (listener, port)) = (generate_unique_name(&repo), open_listener());
    let start = |suffix: &str, argument: &str, listener| {
        NamedProcess::start(|script| repo.sh(script), &format!("{name}{suffix}"), argument, listener)
    };
    let _processes = [
        start("web", "a.js", listener),
        start("web2", "a-js", None),
        start("API", "'(d1)' x+y", None),
        start("long_name_one", "", None),
        start("long_name_two", "", None),
    ];
    let pgrep_arguments = [
        "NAME",
        "-x NAMEweb",
        "-i NAMEapi",
        "-n NAME",
        "-o NAME",
        "'NAME(web|API)$'",
        "NAMElong_name_one",
        "-f NAMElong_name_one",
        "-f 'NAME.* a.js'",
        r"-f 'NAME.* a\.js'",
        r"-f 'NAME.*\(d[[:digit:]]\) x\+y'",
        r"-f 'NAME.* a[\.]js'",
        r"-f '\<NAMEweb\>'",
        "-f 'NAME[^w]{3} '",
        "-f '*NAME('",
        "-P PARENT -u $(id -u) NAME",
        "-P 1 NAME",
    ];
    let listings = [
        "pgrep -d' ' NAMEweb",
        "pidof NAMEweb NAMEAPI",
        r#"ps -eo pid,comm | awk '$2 == "NAMEweb" {print $1}'"#,
        r#"ps -eo pid,comm | awk '$2 ~ /^NAME/ && $2 != "NAMEweb" {print $1}'"#,
        "lsof -ti :PORT",
        "lsof -i tcp:PORT -sTCP:LISTEN -P | awk 'NR>1 {print $2}'",
        "ps -ef | grep NAMEweb | grep -v grep | awk '{print $2}'",
        r"ps -eo pid=,comm= | grep -iw 'NAMEweb\|NAMEapi' | awk '{print $1}'",
    ];
    let cases =
        pgrep_arguments.map(|arguments| (format!("pkill {arguments}"), format!("pgrep {arguments}"))).into_iter();
    let cases = cases.chain(listings.map(|listing| (format!("kill $({listing})"), listing.to_owned())));
    let killall_arguments = ["NAMEweb", "-I NAMEapi", "-r NAMEweb", "NAMElong_name_one"];
    let cases = cases.chain(
        killall_arguments
            .map(|arguments| (format!("killall {arguments}"), format!("killall -s 0 -v {arguments} 2>&1"))),
    );
    let mut match_count = 0;
    for (command, oracle) in cases.chain([("fuser -k PORT/tcp".to_owned(), "fuser PORT/tcp".to_owned())]) {
        let fill = |template: &str| {
            template
                .replace("NAME", &name)
                .replace("PORT", &port.to_string())
                .replace("PARENT", &std::process::id().to_string())
        };
        // Neither shell has the name in its own arguments.
        let expected = parse_pids(&repo.sh("bash").input(fill(&oracle)).run().stdout);
        let explanation =
            repo.sh("exec gatepost explain --json -- \"$COMMAND\"").env("COMMAND", fill(&command)).run().parse_json();
        assert_eq!(parse_pids(&explanation["effects"].to_string()), expected, "{command}");
        match_count += usize::from(!expected.is_empty());
    }
    assert_eq!(match_count, 27);
}

#[test]
fn peer_process_is_denied_and_suggested_command_signals_only_own() {
    let repo = create_installed_repo();
    let (agent, peer) =
        (Agent::start(&repo.add_worktree("one"), "agent"), Agent::start(&repo.add_worktree("two"), "peer"));
    let (name, (listener, port)) = (generate_unique_name(&repo), open_listener());
    let mut own = NamedProcess::start(|script| agent.sh(script), &format!("{name}own"), "", None);
    let mut peers = NamedProcess::start(|script| peer.sh(script), &format!("{name}peer"), "", listener);
    agent.evaluate_command(&format!("pkill -f {name}own; pkill -0 {name}; pkill {name}none")).assert_allowed();
    agent.evaluate_command(&format!("kill {}", peer.pid())).assert_denied("which runs session peer");
    let by_port = agent.evaluate_command(&format!("lsof -ti :{port} | xargs kill"));
    assert_eq!(by_port.assert_denied("process/peer-process").suggested_command(), "gatepost status");
    let stop_process =
        agent.build_call("PowerShell", json!({ "command": format!("Get-Process {name}* | Stop-Process") }));
    let reply = agent.send_event("PreToolUse", stop_process);
    assert_eq!(
        reply.assert_denied("process/peer-process").suggested_command(),
        format!("Stop-Process -Id {}", own.pid())
    );

    let reply = agent.evaluate_command(&format!("pkill -9 -f {name}"));
    reply.assert_denied("process/peer-process").assert_contains("session peer").assert_contains("worktree \"two\"");
    assert_eq!(reply.suggested_command(), format!("kill -9 {}", own.pid()));
    agent.run_command(&reply.suggested_command()).assert_allowed();
    wait_until(|| !own.is_running());
    assert!(peers.is_running());
}

#[test]
fn process_of_the_person_an_ended_session_or_the_own_client_asks() {
    let repo = create_installed_repo();
    let (agent, name) = (Agent::start(&repo, "agent"), generate_unique_name(&repo));
    let _persons = NamedProcess::start(|script| repo.sh(script), &format!("{name}a"), "", None);
    let ended = Agent::start(&repo, "ended");
    let _orphan = NamedProcess::start(|script| ended.sh(script), &format!("{name}b"), "", None);
    drop(ended);
    for (command, expected_text) in [
        (format!("pkill {name}a"), "no agent session started"),
        (format!("killall {name}b"), "not known as a live session"),
        (format!("kill {}", agent.pid()), "this session's own client"),
    ] {
        agent.evaluate_command(&command).assert_asked("process/others-process").assert_contains(expected_text);
    }
}

#[test]
fn reparented_process_keeps_its_session() {
    let repo = create_installed_repo();
    let (linked, name) = (repo.add_worktree("one"), generate_unique_name(&repo));
    let (mut agent, peer) = (Agent::start(&linked, "agent"), Agent::start(&repo, "peer"));
    // Each exits when the test's directory is removed. The second has no environment, like some daemons.
    let script = format!(
        "ln -s \"$(command -v sh)\" ~/{name}; loop=\"while [ -d $HOME ]; do sleep 0.2; done\"; \
         (setsid ~/{name} -c \"$loop\" & env -i ~/{name} -c \"$loop\" &) >/dev/null 2>&1"
    );
    agent.sh(&script).assert_success();
    wait_until(|| parse_pids(&repo.sh(&format!("pgrep {name}")).run().stdout).len() == 2);
    let command = format!("pkill {name}");
    agent.evaluate_command(&command).assert_allowed();
    peer.evaluate_command(&command).assert_denied("belongs to session agent");
    agent.id = "cleared".to_owned();
    agent.send_event("SessionStart", json!({ "source": "clear" }));
    agent.evaluate_command(&command).assert_allowed();
}

#[test]
fn client_without_session_variable_owns_its_marked_processes_in_its_worktree() {
    let repo = create_repo();
    let (linked, name) = (repo.add_worktree("one"), generate_unique_name(&repo));
    repo.sh("gatepost install --skip-attacks --agent gemini").assert_exit_code(2);
    let session =
        FakeClientSession::new(&linked, json!({ "session_id": "gemini", "cwd": linked.root }), |command| command);
    let mut session = session.with_settings_file(".gemini/settings.json");
    session.send_event("SessionStart", json!({}));
    for (suffix, checkout, expected_count) in [("a", &linked, 0), ("b", &repo, 1)] {
        let name = format!("{name}{suffix}");
        let _process = NamedProcess::start(|script| checkout.sh(script).env("GEMINI_CLI", "1"), &name, "", None);
        let call = json!({ "tool_name": "run_shell_command", "tool_input": { "command": format!("pkill {name}") } });
        let replies = session.send_event("BeforeTool", call);
        assert_eq!(replies.iter().filter(|reply| reply["decision"] == "deny").count(), expected_count, "{replies:?}");
    }
}

#[test]
fn status_lists_listening_process_with_masked_command() {
    let repo = create_installed_repo();
    let (agent, name) = (Agent::start(&repo.add_worktree("one"), "agent"), generate_unique_name(&repo));
    let ((listener, port), (_, token)) = (open_listener(), generate_token(1));
    let server = NamedProcess::start(|script| agent.sh(script), &name, &token, listener);
    let _new_process = NamedProcess::start(|script| repo.sh(script), &format!("{name}new"), "", None);
    let output = repo.sh("gatepost status --json").assert_success();
    let worktrees = &output.assert_contains(&name).assert_not_contains(&token).parse_json()["worktrees"];
    assert_eq!(worktrees[0]["processes"], json!([]));
    let [process] = &worktrees[1]["processes"].as_array().unwrap()[..] else { panic!("{output}") };
    assert_eq!(json!([process["pid"], process["ports"], process["session"]]), json!([server.pid(), [port], "agent"]));
    repo.sh("gatepost status").assert_success().assert_contains(&port.to_string()).assert_not_contains(&token);
}

#[test]
#[ignore = "needs the real client"]
fn claude_code_may_signal_its_reparented_process_but_not_the_persons() {
    let repo = create_installed_repo();
    let mut persons = NamedProcess::start(|script| repo.sh(script), &generate_unique_name(&repo), "", None);
    let commands = [
        "(nohup sleep 100 >/dev/null 2>&1 & echo $! > server.pid)".to_owned(),
        format!("kill {}", persons.pid()),
        "kill $(cat server.pid)".to_owned(),
    ];
    let steps = commands.map(|command| Client::build_call_step("Bash", json!({ "command": command })));
    let transcript = Client::start(&repo, "agent", &steps).finish();
    transcript.assert_call(1, "denied", "process/others-process").assert_call(2, "ok", "");
    assert!(persons.is_running());
}
