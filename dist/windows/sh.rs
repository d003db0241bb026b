//! Replaces the `main` of the brush shell, to add what Git Bash has and brush lacks on Windows.

const FUNCTIONS: [(&str, &str); 2] = [
    // Windows cannot start a script by its path.
    ("exec", r#"case $1 in *.exe) "$@" ;; *) sh "$@" ;; esac; exit"#),
    ("rm", r#"cmd /c del "$@""#),
];

fn main() {
    for (name, body) in FUNCTIONS {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var(format!("BASH_FUNC_{name}%%"), format!("() {{ {body}; }}")) };
    }
    brush_shell::entry::run();
}
