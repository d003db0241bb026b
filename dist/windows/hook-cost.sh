# The agent hook's time, as a ratio to an empty Rust program that is started in the same way.

ROUND_COUNT=21

# Appends the microseconds that `sh -c $2` takes for the input file $3 to the file $1.
measure_command() {
    local start=${EPOCHREALTIME/./}
    output="$(wine sh -c "$2" < "$3")"
    echo $((${EPOCHREALTIME/./} - start)) >> "$1"
    assert_equal "$output" ''
}

# Prints the first argument of each process that the hook starts for the payload file $1.
list_child_commands() {
    WINEDEBUG=-all,+process wine .git/hooks/gatepost/bin/gatepost-collision-gate.exe claude-code < "$1" 2>&1 |
        sed -n 's/.*CreateProcess.* cmdline [^ ]* \([^ ]*\).*/\1/p'
}

get_median() { sort --numeric-sort "$1" | sed -n "$((ROUND_COUNT / 2 + 1))p"; }

test_hook_cost() {
    create_repository cost
    install_hooks
    start_session agent
    write_as_session agent notes.md $'one\nedited'
    local command name directory="$HOME/cost"
    command="$(get_hook_command PreToolUse)"
    mkdir "$directory"
    build_payload agent PreToolUse Bash "$(build_command_input 'ls 2>/dev/null')" > "$directory/ls.json"
    build_payload agent PreToolUse Write "$(build_write_input "$root\\notes.md" $'one\nchanged')" > "$directory/edit.json"
    export CLAUDE_PID="${client_pids[agent]}" CLAUDE_PROJECT_DIR="$root"

    assert_equal "$(list_child_commands "$directory/ls.json")" ''
    assert_equal "$(list_child_commands "$directory/edit.json")" ''

    for _ in $(seq $ROUND_COUNT); do
        measure_command "$directory/empty" C:/gatepost/empty.exe /dev/null
        for name in ls edit; do measure_command "$directory/$name" "$command" "$directory/$name.json"; done
    done
    awk -v empty="$(get_median "$directory/empty")" -v ls="$(get_median "$directory/ls")" -v edit="$(get_median "$directory/edit")" \
        'BEGIN { printf "empty program %.0f ms; ls %.2fx, edit %.2fx", empty / 1000, ls / empty, edit / empty }' >&3
}
