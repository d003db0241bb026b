//! How questions and denials are arranged for a client's display, and how a person finds a refusal to allow.

use gatepost_fixtures::Agent;

use crate::create_installed_repo;

#[test]
fn question_starts_with_owner_and_amount_of_loss() {
    let repo = create_installed_repo();
    let (peer, agent) = (Agent::start(&repo, "peer"), Agent::start(&repo, "agent"));
    repo.replace("b.txt", "line 5.", "five\nsix");
    let reply = agent.evaluate_command("git reset --hard");
    let expected =
        "gatepost: the user or an ended session would lose 2 uncommitted lines in 1 file of the primary checkout";
    assert!(reply.assert_asked("discard/others-work").text.starts_with(expected), "{reply:?}");

    peer.write_file("c.txt", "1\n2\n3\n");
    peer.write_file("d.txt", "4\n");
    peer.send_stop();
    let text = agent.evaluate_command("git clean -f").assert_asked("discard/peer-work").text.clone();
    let lines: Vec<_> = text.lines().collect();
    assert!(
        lines[0].starts_with("gatepost: session peer")
            && lines[0].contains("would lose 4 uncommitted lines in 2 files"),
        "{text}"
    );
    assert!(lines.len() == 3 && lines[1].starts_with("next: ") && lines[2].ends_with("without approval."), "{text}");
}

#[test]
fn denial_has_cause_and_override_in_first_two_lines() {
    let repo = create_installed_repo();
    repo.replace("b.txt", "line 5.", "five");
    let reply = Agent::start(&repo, "agent").evaluate_command("git reset --hard && git commit --no-verify");
    let lines: Vec<_> = reply.assert_denied("discard/others-work").text.lines().collect();
    assert!(lines[0].contains(": bypass/no-verify: "), "{reply:?}");
    assert!(
        lines[1].starts_with("1 more finding below.") && lines[1].contains("another terminal: gatepost allow-once "),
        "{reply:?}"
    );
    let override_command = lines[1].rsplit(": ").next().unwrap();
    assert!(reply.user_notice.contains(&format!("`{override_command}` in another terminal")), "{reply:?}");
    assert_eq!(lines.last(), Some(&"The action was refused."));
}

#[test]
fn allow_once_without_id_lists_each_refusal_until_it_is_allowed() {
    let repo = create_installed_repo();
    let agent = Agent::start(&repo, "agent");
    let list_pending =
        || repo.sh("gatepost allow-once --json").assert_success().parse_json().as_array().unwrap().clone();
    repo.sh("gatepost allow-once").assert_success().assert_contains("No refusal is pending");
    for command in ["git commit --no-verify", "git commit --no-verify", "gatepost off"] {
        agent.evaluate_command(command).assert_denied("bypass/");
    }
    let pending = list_pending();
    assert_eq!(
        Vec::from_iter(pending.iter().map(|refusal| &refusal["rules"][0])),
        ["bypass/switch", "bypass/no-verify"]
    );
    let id = pending[1]["id"].as_str().unwrap();
    agent.evaluate_command("gatepost allow-once").assert_allowed();
    agent.sh("gatepost allow-once").assert_success().assert_contains(id).assert_contains("bypass/no-verify");
    agent.sh(&format!("gatepost allow-once {id}")).assert_exit_code(1).assert_contains("another terminal");

    repo.sh(&format!("gatepost allow-once {id}")).assert_success();
    assert_eq!(list_pending().len(), 1);
    agent.evaluate_command("git commit --no-verify").assert_allowed();
    assert_eq!(list_pending().len(), 1);
}
