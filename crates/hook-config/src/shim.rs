//! The shell scripts that git runs. They contain no absolute path, so they work wherever the clone is opened.

use bstr::ByteSlice;
use gatepost_clients::actor;
use gatepost_core::env;
use strum::VariantArray;

use crate::git::{self, Hook, ORIGINAL_HOOK_SUFFIX, Route};
use crate::include;
use crate::manager::{DISPLACED_SUFFIX, LEFTHOOK_SIGNATURE, LEFTHOOK_SUFFIX, LEGACY_SUFFIX};

const MARKER: &str = "# gatepost shim.";

/// Git runs this hook after every write of the index. Its shim only undoes a displacement by lefthook.
pub const RESTORE_HOOK: &str = "post-index-change";

/// The directory of the fallback shims, relative to git's hooks directory.
pub const FALLBACK_PREFIX: &str = "gatepost/hooks/";

/// The hooks that have a fallback in git's config. Each costs every commit or push two processes, and `commit-msg` also
/// scans what the earlier hooks have not.
pub const FALLBACK_HOOKS: [Hook; 2] = [Hook::CommitMsg, Hook::PrePush];

/// Sets `$git_dir` to the common directory. In the usual layouts it starts no process.
const FIND_GIT_DIRECTORY: &str = concat!(
    r#"git_dir=${GIT_DIR:-.git}; [ ! -f "$git_dir/commondir" ] || git_dir=$git_dir/../..; "#,
    r#"[ -d "$git_dir/objects" ] || git_dir=$(git rev-parse --git-common-dir)"#
);

/// The `pre-push` steps under [`Route::Config`], where git runs the hook file even after a refusal. Only terminating
/// git then prevents an upload by Git LFS, so the installer uses that route only as a fallback in a clone with LFS. Git
/// sets `GIT_EXEC_PATH` for its hooks, so no other caller is terminated.
const CONFIG_PRE_PUSH_STEPS: &str = r#"run_gate "$@" && exit
status=$?
if [ -n "$GIT_EXEC_PATH" ] && [ "$PPID" -gt 1 ] &&
    { [ -d "$git_dir/lfs/objects" ] || git config --local --get-regexp '^lfs[.]' >/dev/null; }; then
    echo 'gatepost: terminating git so that Git LFS uploads nothing; run `gatepost install` to adapt the hooks to LFS' >&2
    kill "$PPID"
fi
exit $status"#;

/// Whether `content` is a gatepost shim from any build, even a modified one.
pub fn is_gatepost_shim(content: &[u8]) -> bool {
    content.lines().take(3).any(|line| line.starts_with(MARKER.as_bytes()))
}

fn build_header() -> String {
    format!(
        "#!/bin/sh\n{MARKER} `gatepost install` rewrites it and `gatepost uninstall` removes it.\ndirectory=${{0%/*}}"
    )
}

/// Moves back each shim that `lefthook install` renamed. The first `mv` succeeds in one concurrent process only.
fn build_restore_step() -> String {
    let names = Hook::VARIANTS.iter().map(Hook::to_string).collect::<Vec<_>>().join(" ");
    format!(
        r#"for name in {names}; do
    hook=$directory/$name
    if [ -f "$hook{DISPLACED_SUFFIX}" ] && grep -q '^{MARKER}' "$hook{DISPLACED_SUFFIX}" && grep -q '^{LEFTHOOK_SIGNATURE}' "$hook"; then
        mv "$hook{DISPLACED_SUFFIX}" "$hook.$$" && {{ cp -p "$hook" "$hook{LEFTHOOK_SUFFIX}"; mv "$hook.$$" "$hook"; }}
    fi 2>/dev/null
done"#
    )
}

/// Sets `$earlier` to the hook that git would run without gatepost.
fn build_earlier_lookup(name: &str, route: Route) -> String {
    let lookup = match route {
        Route::Config => return "earlier=".to_owned(),
        Route::InPlace => format!("earlier=$directory/{name}{ORIGINAL_HOOK_SUFFIX}"),
        // Read at each call, because a hook manager may set core.hooksPath at any time.
        Route::Forwarding => format!(
            r#"earlier=$(git config --type=path --get-all core.hooksPath | {{
    last=$git_dir/hooks
    while IFS= read -r value; do
        case $value in */gatepost/hooks) ;; *) last=$value ;; esac
    done
    printf %s "$last/{name}"
}})"#
        ),
    };
    let lefthook_script = format!("$directory/{name}{LEFTHOOK_SUFFIX}");
    format!("{lookup}\n[ ! -x \"{lefthook_script}\" ] || earlier={lefthook_script}")
}

/// The script at the path `name` in the shim directory of `route`.
pub fn build_script_by_name(name: &str, route: Route, fallback_route: Option<Route>) -> String {
    let (name, route) = name.strip_prefix(FALLBACK_PREFIX).zip(fallback_route).unwrap_or((name, route));
    name.parse().map_or_else(|_| build_auxiliary_script(name, route), |hook| build_script(hook, route))
}

/// The shim for a hook that has no gate: a forwarder, or under [`Route::InPlace`] the [`RESTORE_HOOK`].
pub fn build_auxiliary_script(name: &str, route: Route) -> String {
    let header = build_header();
    if route == Route::InPlace {
        return format!("{header}\n{}\nexit 0\n", build_restore_step());
    }
    let mut lookup = build_earlier_lookup(name, route);
    if name == "post-checkout" {
        lookup = format!("{}\n{lookup}", include::REGISTER_PATH_SCRIPT);
    }
    format!("{header}\n{FIND_GIT_DIRECTORY}\n{lookup}\n[ -x \"$earlier\" ] || exit 0\nexec \"$earlier\" \"$@\"\n")
}

/// The shim that runs the gate of `hook` and the earlier hook.
pub fn build_script(hook: Hook, route: Route) -> String {
    let (feed, steps) = match hook {
        Hook::PrePush if route == Route::Config => ("", CONFIG_PRE_PUSH_STEPS),
        // The gate runs first, because the earlier hook may upload Git LFS objects. Both need the list of refs, which
        // can be read only once. Git LFS cannot install its hook over a shim, so the shim calls it.
        Hook::PrePush => (
            "feed ",
            r#"refs=$(while IFS= read -r line; do printf '%s\n' "$line"; done)
feed() { printf "%s${refs:+\\n}" "$refs" | "$@"; }
run_gate "$@" || exit
if [ -x "$earlier" ]; then
    feed "$earlier" "$@"
elif [ -n "$earlier" ] && [ -d "$git_dir/lfs/objects" ] && command -v git-lfs >/dev/null; then
    feed git lfs pre-push "$@"
fi"#,
        ),
        // The earlier hook runs first, because it may stage more changes.
        _ => ("", "[ ! -x \"$earlier\" ] || \"$earlier\" \"$@\" || exit\nrun_gate \"$@\""),
    };
    let forwarded_statuses = if hook.fails_closed() { "0 | 1 | 2" } else { "0 | 1" };
    format!(
        r#"{header}
gate=$directory/{program_directory}/bin/{binary}
[ -z "${probe}" ] || exec "$gate" {hook}
{FIND_GIT_DIRECTORY}
{restore_step}
{lookup}
run_gate() {{
    if [ -e "$git_dir/gatepost/off" ]; then
        {off}return 0
    fi
    if [ -x "$gate" ] && [ -s "$gate" ]; then
        {feed}"$gate" {hook} {arguments}
        status=$?
        case $status in {forwarded_statuses}) return $status ;; esac
    fi
    {failure}
}}
{steps}
"#,
        header = build_header(),
        program_directory = if route == Route::InPlace { "gatepost" } else { ".." },
        binary = hook.binary().file_name(),
        probe = env::PROBE,
        restore_step = if route == Route::Config { String::new() } else { build_restore_step() },
        lookup = build_earlier_lookup(&hook.to_string(), route),
        arguments =
            if (hook, route) == (Hook::PreCommit, Route::Config) { git::OTHERS_FOLLOW_ARGUMENT } else { "\"$@\"" },
        off = match hook {
            Hook::PreCommit | Hook::PrePush =>
                "echo 'gatepost: the gates are off; `gatepost on` switches them on' >&2\n        ",
            Hook::PrepareCommitMsg | Hook::CommitMsg => "",
        },
        failure = build_failure_commands(hook, "return").join("\n    "),
    )
}

/// The commands that run when the gate cannot. `exit_keyword` is `exit`, or `return` inside a function.
fn build_failure_commands(hook: Hook, exit_keyword: &str) -> Vec<String> {
    let cause = format!("echo 'gatepost: the {hook} gate is missing or cannot run; run `gatepost install`' >&2");
    if !hook.fails_closed() {
        return vec![cause, format!("{exit_keyword} 0")];
    }
    let client_variables: String = actor::list_client_variables().iter().map(|name| format!("${name}")).collect();
    vec![
        cause,
        format!("[ -n \"${}\" ] && [ -z \"{client_variables}\" ] && {exit_keyword} 0", env::OVERRIDE),
        format!("echo 'gatepost: a person can pass with {}=\"reason\"' >&2", env::OVERRIDE),
        format!("{exit_keyword} 2"),
    ]
}

/// The command of a hook in git's config, to which git appends the hook's arguments.
pub fn build_config_command(hook: Hook) -> String {
    let failure = build_failure_commands(hook, "exit").join("; ");
    format!(
        "{FIND_GIT_DIRECTORY}; shim=$git_dir/hooks/gatepost/hooks/{hook}; \
         [ -x \"$shim\" ] || [ ! -L \"$git_dir/hooks\" ] || shim=$git_dir/gatepost/hooks/{hook}; \
         [ -x \"$shim\" ] || {{ {failure}; }}; exec \"$shim\""
    )
}

/// Under [`Route::InPlace`], the command of a hook in git's config that runs the fallback shim if git will not run the
/// regular one: another tool has set `core.hooksPath`, or has replaced the file.
pub fn build_fallback_command(hook: Hook) -> String {
    format!(
        "{FIND_GIT_DIRECTORY}; file=$git_dir/hooks/{hook}; shim=$git_dir/hooks/{FALLBACK_PREFIX}{hook}; \
         is_shim() {{ [ -r \"$1\" ] && {{ read -r line && read -r line; }} <\"$1\" && \
         [ \"${{line#'{MARKER}'}}\" != \"$line\" ]; }}; \
         [ -x \"$file\" ] && {{ is_shim \"$file\" || is_shim \"$file{LEGACY_SUFFIX}\"; }} && \
         ! git config core.hooksPath >/dev/null && exit 0; [ -x \"$shim\" ] || exit 0; exec \"$shim\""
    )
}
