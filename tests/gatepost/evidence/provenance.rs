//! A check that runs another checkout's code records no pass. Real Python and Node.js show which code runs.

use gatepost_fixtures::Checkout;
use serde_json::json;

use super::{create_repo_with_check, get_recorded_status, set_check_option};

const IMPORT_COMMAND: &str = "python3 -B -c 'import app'";

/// Returns the primary, which has the virtual environment `.venv`, and a worktree. `app` prints which one it is in.
fn create_python_project() -> (Checkout, Checkout) {
    let repo = create_repo_with_check(json!({ "run": IMPORT_COMMAND }));
    repo.write(".gitignore", ".venv\n").write("src/app/__init__.py", "print('primary code')\n").commit_without_hooks();
    repo.sh("python3 -m venv --without-pip .venv").assert_success();
    let linked = repo.add_worktree("linked");
    linked.write("src/app/__init__.py", "print('linked code')\n");
    (repo, linked)
}

fn write_site_file(repo: &Checkout, name: &str, content: &str) {
    let script = r#"cd .venv/lib/*/site-packages && mkdir -p "$(dirname "$FILE")" && cat > "$FILE""#;
    repo.sh(script).env("FILE", name).input(content).assert_success();
}

#[test]
fn editable_install_of_another_checkout_records_no_pass() {
    let (repo, linked) = create_python_project();
    let source = repo.path("src").display().to_string();
    let loader = format!("import sys; sys.path.append('{source}')\n");
    for (name, content) in [
        ("app.pth", format!("# comment\n{source}\n")),
        ("app.egg-link", format!("{source}\n../")),
        ("__editable___app_finder.py", format!("MAPPING: dict[str, str] = {{'app': '{source}/app'}}\n")),
        (
            "app-1.dist-info/direct_url.json",
            json!({ "url": format!("file://{}", repo.root.display()), "dir_info": { "editable": true } }).to_string(),
        ),
    ] {
        repo.sh("rm -r .venv/lib/*/site-packages/*").run();
        write_site_file(&repo, "loader.pth", &loader);
        write_site_file(&repo, name, &content);
        let output = linked.sh(". ../repo/.venv/bin/activate && gatepost verify").assert_exit_code(2);
        output.assert_contains("primary code").assert_contains(name).assert_contains("imported src/app/__init__.py");
        output
            .assert_contains(&format!("another checkout, {}", repo.root.display()))
            .assert_contains("pip install -e .");
    }
    assert_eq!(get_recorded_status(&linked, "")["standing"], "missing");
    repo.sh(". .venv/bin/activate && gatepost verify").assert_success().assert_contains("primary code");
}

#[test]
fn editable_install_counts_only_if_the_check_imports_through_it() {
    let (repo, linked) = create_python_project();
    write_site_file(&repo, "app.pth", &repo.path("src").display().to_string());
    write_site_file(&repo, "sitecustomize.py", "print('customized')\n");
    linked.sh("ln -s ../repo/.venv .venv && git add -A").assert_success();
    for (command, options, expected_code, expected_text) in [
        ("echo no interpreter", "", 0, "no interpreter"),
        ("cd src && ../.venv/bin/python -B -c 'import app'", "", 0, "customized\nlinked code"),
        ("PYTHONPATH=src .venv/bin/python -B -c 'import app'", "", 0, "linked code"),
        (".venv/bin/python -B -I -c 'import app'", "", 2, "primary code"),
        (".venv/bin/python -B -c 'import app'", "--staged", 2, "primary code"),
    ] {
        let policy = json!({ "checks": { "test": { "run": command, "borrow": [".venv"] } } });
        repo.write(".git/gatepost/policy.json", policy.to_string());
        linked.sh(&format!("gatepost verify {options}")).assert_exit_code(expected_code).assert_contains(expected_text);
    }
}

#[test]
fn active_environment_imports_the_temporary_checkout() {
    let (repo, _linked) = create_python_project();
    write_site_file(&repo, "app.pth", &repo.path("src").display().to_string());
    repo.sh(". .venv/bin/activate && gatepost verify --staged").assert_success();
    repo.write("src/app/__init__.py", "raise SystemExit('staged code')\n").sh("git add -A").assert_success();
    repo.write("src/app/__init__.py", "");
    repo.sh(". .venv/bin/activate && gatepost verify --staged").assert_exit_code(1).assert_contains("staged code");
}

#[test]
#[ignore = "needs Node.js"]
fn workspace_link_into_another_checkout_records_no_pass() {
    const COMMAND: &str = "node -e 'require(\"@team/lib\")'";
    let repo = create_repo_with_check(json!({ "run": COMMAND }));
    repo.write(".gitignore", "node_modules\nnested\n").write("package.json", r#"{"workspaces": ["packages/*"]}"#);
    repo.write("packages/lib/package.json", r#"{"name": "@team/lib"}"#)
        .write("packages/lib/index.js", "console.log(__dirname)");
    let install = "mkdir -p node_modules/@team && ln -s ../../packages/lib node_modules/@team/lib";
    repo.commit_without_hooks().sh(&format!("{install} && git worktree add -q nested")).assert_success();
    let (linked, nested) = (repo.add_worktree("linked"), repo.create_subdirectory("nested"));
    linked.sh("ln -s ../repo/node_modules node_modules").assert_success();
    for checkout in [&linked, &nested] {
        checkout.sh(COMMAND).assert_success().assert_contains("repo/packages/lib");
        checkout
            .sh("gatepost verify")
            .assert_exit_code(2)
            .assert_contains("node_modules/@team/lib")
            .assert_contains("npm install");
    }
    nested.sh(&format!("{install} && gatepost verify")).assert_success().assert_contains("nested/packages/lib");
    set_check_option(&repo, "paths", json!(["a.txt"]));
    linked.sh("gatepost verify").assert_success();
}

#[test]
fn borrowed_directory_in_another_checkout_records_no_pass() {
    let repo = create_repo_with_check(json!({ "run": "cat build/output", "borrow": ["build"] }));
    repo.write(".gitignore", "build\n").write("build/output", "primary output").commit_without_hooks();
    let linked = repo.add_worktree("linked");
    let output = linked.sh("ln -s ../repo/build build && gatepost verify --staged").assert_exit_code(2);
    output.assert_contains("the borrowed directory build points at another checkout");
    linked.sh("rm build && cp -r ../repo/build . && gatepost verify --staged").assert_success();
}
