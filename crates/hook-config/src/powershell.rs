//! Hook commands that run in both `sh` and PowerShell.
//!
//! On Windows, the shell that runs a hook depends on the client and on whether Git Bash is installed, and several
//! clients load one settings file.

/// A PowerShell expression for the payload that the client has piped into the command. It is null if the payload is on
/// standard input.
pub(crate) const PIPED_PAYLOAD: &str = r"${payload\}";

/// Builds a command that runs `sh_script` in `sh` and `powershell_script` in PowerShell. Each script is one line, and
/// `sh_script` does not contain `#>`.
///
/// For `sh`, the first command sets an unused `$1`, and `#>` starts a comment. For PowerShell, `set` is `Set-Variable`,
/// which stores its pipeline input in [`PIPED_PAYLOAD`], and `<# ... #>` is a comment.
pub(crate) fn combine_scripts(sh_script: &str, powershell_script: &str) -> String {
    format!(r"set payload\'' <#'; {sh_script} #>; {powershell_script}")
}

/// Builds a PowerShell string literal.
pub(crate) fn quote_string(text: &str) -> String {
    // PowerShell also treats typographic quotes as delimiters.
    let is_quote = |character| matches!(character, '\'' | '\u{2018}'..='\u{201b}');
    let escaped =
        text.chars().flat_map(|character| std::iter::repeat_n(character, 1 + usize::from(is_quote(character))));
    format!("'{}'", escaped.collect::<String>())
}
