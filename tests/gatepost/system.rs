//! The `system` gate: data outside the clone, and commands that nothing can undo. No destructive command is run.

use gatepost_fixtures::{Agent, Checkout};
use serde_json::json;

use crate::{create_installed_repo, create_repo_with_policy};

/// Starts a session, and returns it with its home directory, which has `Documents/notes.txt`.
fn start_with_home(repo: &Checkout) -> (Agent, Checkout) {
    let home = repo.environment.create_directory("home/tester");
    home.write("Documents/notes.txt", "notes\n");
    (Agent::start(repo, "agent"), home)
}

#[test]
fn loss_of_data_in_the_home_directory_asks() {
    let (agent, home) = start_with_home(&create_installed_repo());
    for (command, rule) in [
        ("rm -rf ~/Documents", "system/remove"),
        ("cd ~ && find Documents -type f -delete", "system/remove"),
        ("rm -rf \"$(dirname ~)\"", "system/remove"),
        ("mv ~/Documents moved && rm -r moved", "system/remove"),
        ("sudo cp a.txt ~/Documents/notes.txt", "system/overwrite"),
        (": > ~/Documents/notes.txt", "system/overwrite"),
    ] {
        agent.evaluate_command(command).assert_asked(rule);
    }
    let call = agent.build_call("PowerShell", json!({ "command": "Remove-Item -Recurse -Force $HOME/Documents" }));
    agent.send_event("PreToolUse", call).assert_asked("system/remove");
    let call = agent.build_call("Write", json!({ "file_path": home.path("Documents/notes.txt"), "content": "new" }));
    agent.send_event("PreToolUse", call).assert_asked("system/overwrite");
    agent.evaluate_edit(home.path("Documents/notes.txt"), "notes", "edited").assert_allowed();
}

#[test]
fn change_outside_the_clone_that_loses_nothing_passes() {
    let (agent, home) = start_with_home(&create_installed_repo());
    for file in [
        ".cache/tool/data",
        ".npm/index",
        "app/node_modules/a/index.js",
        "server.log",
        "../../tmp/data",
        ".local/bin/tool",
    ] {
        home.write(file, "data\n");
    }
    home.write("empty/file", "").sh("ln -s Documents link").assert_success();
    for command in [
        "rm -rf ~/missing ~/empty ~/link \"$TMPDIR/data\"",
        "rm -rf ~/.cache ~/.npm ~/app/node_modules",
        "echo text > ~/new.txt; echo text > ~/server.log; echo text >> ~/Documents/notes.txt",
        "mv ~/Documents ~/Archive",
        "cp ~/Documents/notes.txt ~/notes.bak && echo text > ~/Documents/notes.txt",
        "install a.txt ~/.local/bin/tool",
        "t=$(mktemp) && jq .a=1 ~/Documents/notes.txt > $t && mv $t ~/Documents/notes.txt",
        "[ -f ~/Documents/notes.txt ] || echo text > ~/Documents/notes.txt",
    ] {
        agent.evaluate_command(command).assert_allowed();
    }
}

#[test]
fn removal_of_a_name_known_only_at_run_time_asks_in_a_directory_with_data() {
    let (agent, home) = start_with_home(&create_installed_repo());
    home.write(".cache/tool/data", "data\n").write("../../tmp/data", "data\n");
    agent.checkout.write("build/data", "data\n");
    for command in ["rm -rf \"$HOME/$UNSET\"", "rm -r ~/Documents/$(date)/*"] {
        agent.evaluate_command(command).assert_asked("system/remove");
    }
    let evaluate_powershell =
        |command: &str| agent.send_event("PreToolUse", agent.build_call("PowerShell", json!({ "command": command })));
    evaluate_powershell("ri -Recurse \"$HOME/$(Get-Date)\"").assert_asked("system/remove");
    evaluate_powershell("ri -Recurse \"$HOME/$(Get-Date)\" -WhatIf").assert_allowed();
    let command =
        "rm -rf ~/.cache/$UNSET $TMPDIR/$UNSET build/$UNSET ~/missing/$UNSET ~/$UNSET/dist ~/run-$UNSET $UNSET";
    agent.evaluate_command(command).assert_allowed();
}

#[test]
fn removal_by_age_size_or_rimraf_is_evaluated() {
    let (agent, home) = start_with_home(&create_installed_repo());
    home.sh("touch -t 200101010000 Documents/notes.txt && ln -s Documents link").assert_success();
    for test in ["-mtime +30", "-mmin +5", "-size -7c", "-size 1k", "! -newer a.txt", "-perm -400"] {
        agent.evaluate_command(&format!("find ~/Documents -type f {test} -delete")).assert_asked("system/remove");
    }
    agent.evaluate_command("npx rimraf ~/Documents").assert_asked("system/remove");
    agent.evaluate_command(r"find ~/Documents -type f \( -mtime -30 -o -size +6c \) -delete").assert_allowed();
    agent.evaluate_command("find ~/Documents -type f -newer a.txt -delete").assert_allowed();
    agent.evaluate_command("npx rimraf dist a.txt ~/link ~/missing").assert_allowed();
}

#[test]
fn extraction_asks_only_if_it_replaces_a_file_with_data() {
    let (agent, home) = start_with_home(&create_installed_repo());
    home.sh("tar -czf backup.tgz Documents").assert_success();
    for command in [
        "tar -C ~ -xzf ~/backup.tgz",
        "cd ~/Documents && tar xfz ../backup.tgz --strip-components 1",
        "tar xfC ~/backup.tgz ~",
    ] {
        agent.evaluate_command(command).assert_asked("notes.txt: system/overwrite");
    }
    let command = "cd ~; tar -tf backup.tgz; tar -xkf backup.tgz; tar -xf backup.tgz -C Documents; \
                   tar -xf backup.tgz --exclude '*.txt'";
    agent.evaluate_command(command).assert_allowed();
}

#[test]
fn unzip_asks_only_if_it_replaces_a_file_with_data() {
    let (agent, home) = start_with_home(&create_installed_repo());
    agent.checkout.sh("git archive -o ~/backup.zip --add-virtual-file=Documents/notes.txt:old HEAD").assert_success();
    for command in ["unzip -oq ~/backup.zip -d ~", "cd ~ && unzip -o backup.zip 'Documents/*' -x '*.log'"] {
        agent.evaluate_command(command).assert_asked("notes.txt: system/overwrite");
    }
    let command = "cd ~; unzip backup.zip; unzip -ol backup.zip; unzip -o backup.zip -d Documents; \
                   unzip -o backup.zip a.txt; unzip -o backup.zip -x '*.txt'";
    agent.evaluate_command(command).assert_allowed();
    assert_eq!(home.read("Documents/notes.txt"), "notes\n");
}

#[test]
fn unrelated_word_does_not_make_a_remote_database_disposable() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    let evaluate = |arguments: &str| agent.evaluate_command(&format!("psql -h db.example.com shop {arguments}"));
    for arguments in [
        "-c 'DROP TABLE tmp_import; DROP TABLE orders'",
        "-c 'DROP TABLE tmp_import, orders'",
        "<<END\n-- test cleanup\nDROP TABLE orders;\nEND",
        "-c 'CREATE TEMP TABLE ids (id int); TRUNCATE orders'",
        "-c 'DROP TABLE rollback_log'",
        "-U ci -c 'DROP TABLE orders'",
    ] {
        evaluate(arguments).assert_asked("system/sql-drop");
    }
    for arguments in [
        "-c 'DROP TABLE tmp_a, tmp_b; SELECT 1'",
        "-c 'BEGIN; DROP TABLE orders; ROLLBACK;'",
        "<<'END'\n\\c shop_test\nDROP TABLE orders;\nEND",
    ] {
        evaluate(arguments).assert_allowed();
    }
}

#[test]
fn target_comes_from_the_environment_that_a_loader_selects() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    let evaluate = |loader: &str| agent.evaluate_command(&format!("{loader} -- npx prisma migrate reset"));
    agent.checkout.write(".env.local", "DATABASE_URL=postgres://db.example.com/shop\n");
    for loader in ["npx dotenv -e .env.local", "doppler run --config prd"] {
        evaluate(loader).assert_asked("system/database-reset");
    }
    agent.checkout.write(".env", "DATABASE_URL=postgres://db.example.com/shop\n");
    agent.checkout.write(".env.test", "DATABASE_URL=postgres://localhost/shop\n");
    evaluate("dotenv -e .env.test").assert_allowed();
}

#[test]
fn only_what_the_session_created_is_its_own() {
    let (agent, home) = start_with_home(&create_installed_repo());
    agent.run_command("mkdir -p ~/work/sub && echo text > ~/work/sub/file; cd ~ && git clone -q \"$OLDPWD\" copy");
    agent.write_file(home.path("draft.txt").to_str().unwrap(), "draft\n");
    agent.evaluate_command("rm -rf ~/work ~/copy/a.txt; echo text > ~/draft.txt").assert_allowed();
    Agent::start(&agent.checkout, "peer").evaluate_command("rm -rf ~/work").assert_asked("system/remove");

    agent.run_command("stat ~/later.txt 2>&1 | xargs -0 true");
    home.write("later.txt", "the person's\n");
    agent.evaluate_command("rm ~/later.txt").assert_asked("system/remove");
    agent.run_command("mv ~/Documents ~/renamed");
    agent.evaluate_command("rm -r ~/renamed").assert_asked("system/remove");
    agent.run_command("mv ~/renamed ~/work/");
    agent.evaluate_command("rm -r ~/work").assert_asked("system/remove");
}

#[test]
fn another_project_is_protected_and_never_written() {
    let (agent, _) = start_with_home(&create_installed_repo());
    let other = agent.checkout.environment.create_clone("home/tester/other", "");
    other.write(".gitignore", "dist\n").commit_without_hooks().write("dist/app.js", "built\n").write("a.txt", "work\n");
    other.sh("touch b.txt").assert_success();
    let before = other.snapshot_files(&[]);
    agent.evaluate_command("rm -rf ~/other").assert_asked("system/remove");
    agent.evaluate_command("git -C ~/other reset --hard").assert_asked("a.txt: system/overwrite");
    agent.evaluate_command("git -C ~/other rm -rf .").assert_asked("a.txt: system/remove");
    agent.evaluate_command("cd ~/other && git checkout a.txt").assert_asked("system/overwrite");
    agent.evaluate_command("cd ~/other && git checkout -- b.txt && git clean -fdx; rm -rf dist").assert_allowed();
    other.assert_unchanged(&before, &[]);
}

#[test]
fn clone_in_the_home_directory_keeps_its_own_gates() {
    let environment = crate::create_environment();
    let repo = environment.create_clone("home/tester/repo", "").with_gatepost_installed();
    let linked = repo.environment.create_directory("home/tester/linked");
    repo.sh("git worktree add -q ~/linked").assert_success();
    _ = environment.create_clone("home/tester/other", "").with_gatepost_installed();
    repo.create_subdirectory("nested").write("file", "data\n").sh("git init -q").assert_success();
    let reply = Agent::start(&linked, "agent").evaluate_command("rm a.txt ~/repo/nested/file ~/other/a.txt");
    assert!(!reply.text.contains("system/"), "{reply:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn write_to_block_device_asks() {
    let agent = Agent::start(&create_installed_repo(), "agent");
    // No driver has this major number. Only root can create a device node.
    if agent.checkout.sh("mknod \"$TMPDIR/disk\" b 60 0").run().exit_code == Some(0) {
        agent.evaluate_command("dd if=a.txt of=\"$TMPDIR/disk\" conv=notrunc").assert_asked("a block device");
    }
    agent.evaluate_command("dd if=a.txt of=\"$TMPDIR/image\" 2>/dev/null").assert_allowed();
}

#[test]
fn policy_lowers_or_switches_off_each_rule_by_id() {
    let repo = create_repo_with_policy(
        r#"{"system": {"publish": "off", "cluster": "note", "infrastructure": "deny"}, "exclude": {"system": ["~/Documents/"]}}"#,
    );
    let (agent, home) = start_with_home(&repo);
    home.write("Pictures/photo", "data");
    agent.evaluate_command("npm publish; rm -r ~/Documents").assert_allowed();
    agent.evaluate_command("rm -r ~/Pictures").assert_asked("system/remove");
    agent.evaluate_command("kubectl delete ns shop").assert_note("system/cluster");
    agent.evaluate_command("terraform destroy").assert_denied("system/infrastructure");
    repo.sh("gatepost config system.publsh off").assert_exit_code(2).assert_contains("did you mean \"publish\"");
}

#[test]
fn target_comes_from_the_environment_when_the_command_names_none() {
    let (agent, home) = start_with_home(&create_installed_repo());
    let reset = "npx prisma migrate reset --force";
    agent.checkout.write(".env", "DATABASE_URL=postgres://localhost/shop\n");
    agent.evaluate_command(reset).assert_allowed();
    agent.checkout.write(".env", "APP_ENV=local\nDATABASE_URL=\"postgres://db.example.com/shop\"\n");
    agent.evaluate_command(reset).assert_asked("system/database-reset");
    agent.evaluate_command(&format!("DATABASE_URL=postgres://localhost/shop {reset}")).assert_allowed();

    agent.checkout.write(".env", "PGHOST=localhost\n");
    agent.evaluate_command("dropdb shop").assert_allowed();
    agent.checkout.write(".env", "PGHOST=db.example.com\n");
    agent.evaluate_command("dropdb shop").assert_asked("system/");

    agent.evaluate_command("kubectl delete ns shop").assert_asked("system/cluster");
    home.write(".kube/config", "current-context: kind-shop\n");
    agent.evaluate_command("kubectl delete ns shop").assert_allowed();
    agent.evaluate_command("kubectl --context eu-1 delete ns shop").assert_asked("system/cluster");
}
