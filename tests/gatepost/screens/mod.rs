//! What a person sees on a terminal of 80 columns. `cargo insta review` updates the snapshots.

mod dashboard;
mod findings;
mod install;
mod readme;
mod status;

use gatepost_fixtures::{Agent, Checkout, generate_numbered_lines};
use serde_json::json;

use crate::create_environment;

/// Writes the session's entry in Claude Code's registry.
fn register_session(agent: &Agent, name: &str, status: &str) {
    let entry = json!({ "pid": agent.pid(), "sessionId": agent.id, "cwd": agent.checkout.root, "name": name, "status": status });
    let file = agent.checkout.environment.home().join(format!(".claude/sessions/{}.json", agent.pid()));
    agent.checkout.write(file, entry.to_string());
}

/// Creates a clone with four agents in their own worktrees. `login` and `search` conflict, `billing` waits on a
/// question, and `docs` has finished.
fn create_busy_clone() -> (Checkout, [Agent; 4]) {
    let repo = create_environment().create_clone("shop", "");
    repo.write("gatepost.json", r#"{"checks": {"test": {"run": "test ! -e broken.py", "before": "push"}}}"#)
        .write(".gitignore", ".env\n")
        .write("src/app.py", generate_numbered_lines(30))
        .commit_without_hooks();
    let repo = repo.with_gatepost_installed();
    let agents = [
        ("login", "Add rate limits to the login form", "rate-limit", "busy"),
        ("search", "Index product tags", "tag-index", "busy"),
        ("billing", "Fix VAT rounding", "vat-fix", "waiting"),
        ("docs", "Document the API", "api-docs", "idle"),
    ]
    .map(|(worktree, task, name, status)| {
        let checkout = repo.add_worktree(worktree);
        checkout.sh("gatepost task \"$TASK\"").env("TASK", task).assert_success();
        let agent = Agent::start(&checkout, worktree);
        register_session(&agent, name, status);
        agent
    });
    let [login, search, billing, docs] = agents.each_ref().map(|agent| &agent.checkout);
    search.replace("src/app.py", "line 5.", "tags").commit_without_hooks().write("tags.py", "");
    login.replace("src/app.py", "line 5.", "limits").write("src/limits.py", "LIMIT = 5\n").write(".env", "DEBUG=1\n");
    billing.write("broken.py", "").sh("gatepost verify").assert_exit_code(1);
    docs.write("api.md", "API\n").commit_without_hooks().sh("gatepost verify").assert_success();
    repo.replace("b.txt", "line 1.", "one").commit_without_hooks().sh("gatepost verify").assert_success();
    (repo, agents)
}
