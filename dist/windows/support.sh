# Assertions, repositories and agent sessions for the flows. A flow prints its summary to file descriptor 3.

wine() { "$wine_directory/wine64" "$@" 3>&-; }
git() { wine 'C:\Program Files\Git\mingw64\bin\git.exe' "$@"; }
gatepost() { wine 'C:\gatepost\gatepost.exe' "$@"; }

fail() { echo "$*" >&2; exit 1; }

# Runs a command that must exit with status $1, and stores what it printed in $output.
assert_exit_code() {
    local status=0
    output="$("${@:2}" 2>&1)" || status=$?
    printf '$ %s\n%s\n' "${*:2}" "$output"
    [ $status = "$1" ] || fail "expected exit code $1, not $status"
}
assert_success() { assert_exit_code 0 "$@"; }
assert_contains() { [[ "$output" == *"$1"* ]] || fail "expected the output to contain: $1"; }
assert_not_contains() { [[ "$output" != *"$1"* ]] || fail "expected the output not to contain: $1"; }
assert_equal() { [ "$1" = "$2" ] || fail "expected \"$2\", not \"$1\""; }

wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || fail "timeout waiting for: $*"
        sleep 0.2
    done
}

# Creates and enters C:\src\$1, a repository with one commit. Sets $root to that path.
create_repository() {
    root="C:\\src\\$1"
    mkdir -p "$drive/src/$1/src" && cd "$drive/src/$1"
    printf 'one\r\ntwo\r\n' | tee notes.md > src/app.txt
    printf '.env\r\n' > .gitignore
    git init --quiet
    git add .
    git commit --quiet -m Start
}

# With --skip-attacks, the best result is exit code 2.
install_hooks() { assert_exit_code 2 gatepost install --skip-attacks "$@"; assert_not_contains 'gatepost: '; }

print_credential() { printf 'token = "%s_%s"\r\n' ghp "$(head -c 300 /dev/urandom | base64 -w0 | tr -dc A-Za-z0-9 | head -c 36)"; }

# Starts a Windows process that stands for the client of session $1. It ends with the flow.
declare -A client_pids
start_session() {
    local input pid_file="$HOME/$flow-$1.pid"
    exec {input}> >(wine sh -c 'echo $$; read -r line' > "$pid_file")
    wait_until test -s "$pid_file"
    client_pids[$1]="$(< "$pid_file")"
}

get_hook_command() { jq --raw-output --arg event "$1" '.hooks[$event][0].hooks[0].command' .claude/settings.local.json; }

# Prints the payload of event $2 of session $1, for a call of tool $3 with the JSON input $4.
build_payload() {
    jq --null-input --arg id "$1" --arg event "$2" --arg tool "$3" --argjson input "$4" --arg cwd "${cwd:-$root}" \
        --arg call "$(cksum <<< "$4")" \
        '{session_id: $id, hook_event_name: $event, cwd: $cwd, tool_name: $tool, tool_input: $input, tool_use_id: $call}'
}

# Sends that payload to the command in Claude Code's settings.
send_event() { build_payload "$@" | CLAUDE_PID="${client_pids[$1]}" CLAUDE_PROJECT_DIR="$root" wine sh -c "$(get_hook_command "$2")"; }

build_command_input() { jq --null-input --compact-output --arg command "$1" '{command: $command}'; }
build_write_input() { jq --null-input --compact-output --arg path "$1" --arg content "$2" '{file_path: $path, content: $content}'; }

# Each of these stores the hook's reply to session $1 in $output.
evaluate_command() { assert_success send_event "$1" PreToolUse "${tool:-Bash}" "$(build_command_input "$2")"; }
evaluate_write() { assert_success send_event "$1" PreToolUse Write "$(build_write_input "$2" changed)"; }

assert_denied() { assert_contains '"permissionDecision":"deny"'; assert_contains "$1"; }
assert_allowed() { assert_not_contains permissionDecision; assert_not_contains 'could not'; assert_not_contains 'cannot'; }

# Performs a call of tool $2 with input $3 for session $1, by running the remaining arguments between its two events.
perform_call() {
    assert_success send_event "$1" PreToolUse "$2" "$3"
    assert_allowed
    "${@:4}"
    assert_success send_event "$1" PostToolUse "$2" "$3"
    assert_allowed
}
write_file() { echo "$2" > "$1"; }
write_as_session() { perform_call "$1" Write "$(build_write_input "$root\\${2//\//\\}" "$3")" write_file "$2" "$3"; }
