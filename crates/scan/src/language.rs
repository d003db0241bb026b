//! Detects a file's string and comment syntax from its name.

use crate::line_context::is_listed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    /// Markdown and plain text.
    Prose,
    /// `//` and `/* */` comments; single quotes hold one character.
    CLike,
    /// `//` and `/* */` comments; single quotes and backticks hold strings.
    JavaScriptLike,
    /// `#` comments and triple-quoted strings.
    PythonLike,
    /// `#` comments; bare words are arguments, and any string may span lines.
    Shell,
    PowerShell,
    Batch,
    /// `--` comments.
    SqlLike,
    /// HTML and XML.
    Markup,
    /// `#` comments and values that need no quotes.
    Config,
    /// A diff, which must match other files byte for byte.
    Patch,
    Unknown,
}

impl Language {
    pub fn detect(path: &[u8], text: &str) -> Self {
        let name = get_file_name(path);
        let extension = get_extension(name);
        let has_extension = |extensions| is_listed(extension, extensions);
        if is_listed(name, "makefile gnumakefile dockerfile containerfile justfile") {
            Self::Shell
        } else if is_listed(name, "gemfile rakefile vagrantfile build workspace") {
            Self::PythonLike
        } else if is_listed(name, "cmakelists.txt requirements.txt") {
            Self::Config
        } else if has_extension("rs c h cc cpp cxx hh hpp m mm cs go java kt kts scala swift zig proto") {
            Self::CLike
        } else if has_extension("js jsx mjs cjs ts tsx mts cts json jsonc json5 css scss less php dart groovy gradle") {
            Self::JavaScriptLike
        } else if has_extension("py pyi pyw bzl rb ex exs") {
            Self::PythonLike
        } else if has_extension("sh bash zsh ksh fish mk pl pm r") {
            Self::Shell
        } else if has_extension("ps1 psm1 psd1") {
            Self::PowerShell
        } else if has_extension("bat cmd") {
            Self::Batch
        } else if has_extension("sql lua hs elm lean agda") {
            Self::SqlLike
        } else if has_extension("html htm xhtml xml svg xsl xsd xaml plist csproj resx vue svelte") {
            Self::Markup
        } else if has_extension("yml yaml toml ini cfg conf env properties tf cmake gitignore") {
            Self::Config
        } else if has_extension("patch diff") {
            Self::Patch
        } else if has_extension("md markdown mdx mdc txt text rst adoc asciidoc org pod") {
            Self::Prose
        } else if text.starts_with("#!") {
            Self::Shell
        } else if extension.is_empty() {
            Self::Prose
        } else {
            Self::Unknown
        }
    }

    /// Whether text outside strings and comments is a program's tokens, as opposed to words or values.
    pub fn is_tokenised(self) -> bool {
        matches!(self, Self::CLike | Self::JavaScriptLike | Self::PythonLike | Self::SqlLike)
    }

    pub fn is_windows_script(self) -> bool {
        matches!(self, Self::PowerShell | Self::Batch)
    }
}

/// The last component of `path`, or as much of its end as is UTF-8.
pub(crate) fn get_file_name(path: &[u8]) -> &str {
    let name = path.rsplit(|b| b"/\\".contains(b)).next().unwrap_or(path);
    name.utf8_chunks().last().map_or("", |chunk| chunk.valid())
}

pub(crate) fn get_extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}
