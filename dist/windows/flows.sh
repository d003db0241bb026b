# One function for each flow. Files are prepared and inspected from Linux; git and gatepost are Windows programs.

FLOWS=(commit push collision path_forms undo locks worktrees landing reinstall clients claude_code hook_cost doctor)
CLIENTS=(claude-code codex gemini copilot cursor qwen pi opencode)

test_doctor() {
    create_repository doctor
    assert_exit_code 1 gatepost doctor
    assert_success gatepost install
    grep 'The gates are on' <<< "$output" >&3
    assert_success gatepost uninstall
    [ ! -e .git/hooks/pre-commit ] && [ ! -e .claude ] || fail 'uninstall left hooks behind'
}

test_commit() {
    create_repository commit
    install_hooks
    print_credential > src/config.txt
    git add .
    assert_exit_code 1 git commit -m Config
    assert_contains src/config.txt:1
    assert_contains leak/

    # What Git LFS leaves after `git add`: a pointer, and the content in its object store.
    local id
    id="$(sha256sum < src/config.txt | cut -c 1-64)"
    install -D src/config.txt ".git/lfs/objects/${id:0:2}/${id:2:2}/$id"
    printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' "$id" "$(wc -c < src/config.txt)" > "$HOME/pointer"
    mv "$HOME/pointer" src/config.txt
    assert_exit_code 1 git commit -am Config
    assert_contains leak/

    echo fine > src/config.txt
    assert_success git commit -am Config
    printf 'a \xe2\x80\x94 b\r\n' > src/dash.md
    assert_exit_code 1 wine gatepost-ascii 'src\*.MD'
    assert_contains src/dash.md:1
}

test_push() {
    create_repository push
    git init --quiet --bare ../push.git
    git remote add origin C:/src/push.git
    install_hooks
    assert_success git push origin main
    git switch --quiet --create topic
    print_credential > config.txt
    git add .
    git -c core.hooksPath=none commit --quiet -m Config
    assert_exit_code 1 git push origin topic
    assert_contains leak/
    [ ! -e ../push.git/refs/heads/topic ] || fail 'the refused branch is on the remote'
    assert_exit_code 1 git push --force origin :main
    assert_contains push/protected-ref
}

test_collision() {
    create_repository collision
    install_hooks
    start_session peer
    start_session agent
    write_as_session peer src/app.txt 'from the peer'
    evaluate_write agent "$root\\notes.md"
    assert_allowed
    for path in "$root\\src\\app.txt" 'c:/SRC/Collision/SRC/APP.TXT'; do
        evaluate_write agent "$path"
        assert_denied collision/
    done
    evaluate_command agent 'git reset --hard'
    assert_denied discard/peer-work
    tool=PowerShell evaluate_command agent 'Remove-Item -Recurse .\src'
    assert_denied src/app.txt
    wine taskkill /f /pid "${client_pids[peer]}"
    evaluate_write agent "$root\\src\\app.txt"
    assert_not_contains '"deny"'
}

test_path_forms() {
    create_repository app
    install_hooks
    git worktree add --quiet ../app-fix
    start_session peer
    start_session agent
    write_as_session peer src/app.txt 'from the peer'
    cwd='C:\src\app-fix' perform_call peer Write "$(build_write_input 'C:\src\app-fix\notes.md' fixed)" write_file ../app-fix/notes.md fixed
    local command
    for command in 'git restore /c/src/app/src/app.txt' 'git -C /c/src/app checkout .' 'rm SRC/App.txt' 'rm -rf /c/SRC/APP/Src' \
        'git worktree remove --force /c/src/app-fix' 'git worktree remove --force ../APP-FIX'; do
        evaluate_command agent "$command"
        assert_denied peer
    done
    for command in '"C:\Program Files\Git\cmd\git.exe" commit --no-verify' 'GIT commit --no-verify' 'rm -rf .GIT/Hooks'; do
        evaluate_command agent "$command"
        assert_denied bypass/
    done
    assert_success gatepost explain -- 'echo > /tmp/scratch.txt'
    assert_contains AppData/Local/Temp/scratch.txt
    assert_success gatepost explain -- 'ls 2>/dev/null'
    assert_not_contains dev/null
}

test_undo() {
    create_repository undo
    install_hooks
    start_session agent
    printf 'SECRET=1\r\n' > .env
    printf 'one\r\ntwo\r\nthree\r\n' > notes.md
    mkdir -p drafts/new && echo draft > drafts/new/plan.txt
    git branch topic
    local before
    before="$(find . -path ./.git -prune -o -type f -exec cksum {} + | sort)"
    destroy_work() { rm -r .env drafts src && echo gone > notes.md && git branch --quiet -D topic; }
    perform_call agent Bash "$(build_command_input 'python cleanup.py')" destroy_work
    assert_success gatepost timeline
    assert_contains drafts/new/plan.txt
    assert_success gatepost undo
    assert_equal "$(find . -path ./.git -prune -o -type f -exec cksum {} + | sort)" "$before"
    assert_success git rev-parse --verify topic
}

test_locks() {
    create_repository locks
    # npm installs both files.
    echo '#!/bin/sh' > "$drive/npm/npm"
    printf '@echo npm ran %%1\r\n@exit /b 300\r\n' > "$drive/npm/npm.cmd"
    printf '@gatepost lock db -- npm test\r\n@echo status %%errorlevel%%\r\n@exit /b 0\r\n' > status.cmd
    assert_success wine cmd /c status.cmd
    assert_contains 'npm ran test'
    assert_contains 'status 300'

    local input
    exec {input}> >(gatepost lock db -- sh -c 'echo > started; read -r line')
    wait_until test -e started
    assert_exit_code 1 gatepost lock db --no-wait -- empty
    assert_contains 'held by'
    assert_contains sh
    echo >&$input
    assert_success gatepost lock db --timeout 60 -- empty
}

test_worktrees() {
    create_repository trees
    echo '{"setupHook": "echo $GATEPOST_WORKTREE_PATH > .env"}' > gatepost.json
    git add . && git commit --quiet -m Policy
    install_hooks
    assert_equal "$(gatepost worktree new fix)" C:/src/trees-fix
    assert_equal "$(< ../trees-fix/.env)" C:/src/trees-fix
    for listing in 'worktree list' 'worktree list --json' status 'status --json'; do
        assert_success gatepost $listing
        assert_contains fix
        assert_not_contains 'C:\'
    done
    echo draft > ../trees-fix/draft.txt
    assert_exit_code 1 gatepost worktree remove fix
    rm ../trees-fix/draft.txt
    assert_success gatepost worktree remove fix
    [ ! -e ../trees-fix ] || fail 'the worktree is still there'
    assert_success gatepost undo
    assert_equal "$(< ../trees-fix/.env)" C:/src/trees-fix
}

test_landing() {
    create_repository landing
    echo '{"checks": {"test": {"run": "test ! -e broken.txt", "before": "push"}}}' > gatepost.json
    git add . && git commit --quiet -m Policy
    install_hooks
    local name
    for name in first second broken; do
        git worktree add --quiet "../landing-$name" -b "$name"
        echo "$name" > "../landing-$name/$name.txt"
        git -C "../landing-$name" add .
        git -C "../landing-$name" commit --quiet -m "Add $name"
    done
    echo uncommitted > notes.md
    assert_exit_code 1 gatepost land first second broken --remove
    assert_contains 'cannot land "broken"'
    assert_equal "$(git log --format=%s -2 main | xargs)" 'Add second Add first'
    assert_equal "$(git status --porcelain)" ' M notes.md'
    [ -e second.txt ] && [ ! -e ../landing-second ] || fail 'expected second.txt on trunk, and its worktree removed'
}

# Windows can neither replace nor delete a running program.
test_reinstall() {
    create_repository reinstall
    install_hooks
    local input gate=.git/hooks/gatepost/bin/gatepost-collision-gate.exe
    start_outdated_gate() {
        cp --remove-destination "$cache/sh/sh.exe" "$gate" && rm -f started
        exec {input}> >(wine "$gate" -c 'echo > started; read -r line')
        wait_until test -e started
    }
    start_outdated_gate
    install_hooks
    cmp "$gate" "$drive/gatepost/gatepost-collision-gate.exe"
    start_outdated_gate
    assert_success gatepost uninstall
    [ ! -e .git/hooks/gatepost ] || fail 'uninstall left the binaries behind'
}

test_clients() {
    create_repository clients
    local client options=()
    for client in "${CLIENTS[@]}"; do options+=(--agent "$client"); done
    install_hooks "${options[@]}"
    start_session agent
    local command payload
    command="$(jq --raw-output '.hooks.PreToolUse[0].hooks[0].command' .codex/hooks.json)"
    payload="$(build_payload agent PreToolUse Bash "$(build_command_input 'git commit --no-verify')")"
    assert_success wine sh -c "$command" <<< "$payload"
    assert_denied bypass/
}

test_claude_code() {
    create_repository claude
    install_hooks
    start_session peer
    write_as_session peer src/app.txt 'from the peer'
    local directory="$HOME/rig"
    mkdir "$directory"
    jq --null-input --arg root "$root" '[
        {name: "Read", input: {file_path: "\($root)\\src\\app.txt"}},
        {name: "Write", input: {file_path: "\($root)\\src\\app.txt", content: "from Claude Code"}},
        {name: "Bash", input: {command: "git commit --no-verify -m Work"}},
        {name: "Write", input: {file_path: "\($root)\\new.txt", content: "new"}}]' > "$directory/steps.json"
    cp "$drive/Program Files/Git/usr/bin/"{sh,bash}.exe
    ln -s "$cache/claude/claude.exe" "$drive/npm/claude.exe"
    # The rig clears the environment.
    {
        echo '#!/usr/bin/env bash'
        declare -p WINEPREFIX WINEDEBUG WINEDLLOVERRIDES WINEPATH
        echo 'export CLAUDE_CODE_GIT_BASH_PATH="C:\Program Files\Git\usr\bin\bash.exe"'
        echo 'unset CLAUDE_CODE_TMPDIR TMPDIR XDG_RUNTIME_DIR'
        printf 'exec %q claude "$@"\n' "$wine_directory/wine64"
    } > "$directory/claude"
    chmod +x "$directory/claude"
    # The rig stays in this network namespace, because Wine's server opens the client's sockets.
    GIT_CONFIG_NOSYSTEM=0 GIT_ALLOW_PROTOCOL=file bash -c 'RIG_ISOLATED=$$ exec python3 -B "$@"' rig \
        "$project/fixtures/rig" claude "$directory/claude" "$directory" > "$directory/result.json"
    assert_success jq --compact-output '.calls[]' "$directory/result.json"
    assert_contains collision/
    assert_contains bypass/
    assert_equal "$(jq --raw-output '[.calls[].status] | join(" ")' "$directory/result.json")" 'ok denied denied ok'
    assert_equal "$(< src/app.txt) $(< new.txt)" 'from the peer new'
    assert_success gatepost undo
    [ ! -e new.txt ] || fail "undo did not revert the client's write"
}
