//! The conventions of each operating system, whichever one runs the test.

use std::path::PathBuf;

use bstr::ByteSlice;
use gatepost_core::git_bash::MountTable;
use gatepost_core::platform::{Platform, expand_wildcards};
use gatepost_fixtures::TestEnvironment;

#[test]
fn program_name_ignores_case_where_the_file_system_does() {
    for (platform, path, expected) in [
        (Platform::Windows, r"C:\Program Files\Git\cmd\git.exe", "git"),
        (Platform::Windows, "GIT.EXE", "git"),
        (Platform::Windows, "node_modules/.bin/gatepost.cmd", "gatepost"),
        (Platform::MacOs, "/usr/bin/GIT", "git"),
        (Platform::MacOs, r"tools\git", r"tools\git"),
        (Platform::Linux, "/usr/bin/GIT", "GIT"),
        (Platform::Linux, "/mnt/c/Git/cmd/git.exe", "git"),
        (Platform::Linux, "mkfs.ext4", "mkfs.ext4"),
    ] {
        assert_eq!(platform.get_program_name(path.as_bytes()).as_bstr(), expected, "{platform:?}");
    }
}

#[test]
fn windows_finds_a_batch_file_instead_of_the_shell_script_beside_it() {
    let directory = TestEnvironment::new("").create_directory("bin");
    directory.write_executable("npm", "").write_executable("npm.cmd", "");
    for (platform, expected) in [(Platform::Windows, "npm.cmd"), (Platform::Linux, "npm")] {
        assert_eq!(platform.find_program_in("npm".as_ref(), [directory.path("")]), Some(directory.path(expected)));
    }
}

#[test]
fn wildcards_are_expanded_only_on_windows() {
    let directory = TestEnvironment::new("").create_directory("docs");
    for name in ["a.md", "B.MD", ".hidden.md", "a.txt", "[id]/page.md", "other/index.md"] {
        directory.write(name, "");
    }
    let to_paths = |names: &[&str]| names.iter().map(|name| directory.path(name)).collect::<Vec<_>>();
    for (platform, pattern, expected) in [
        (Platform::Windows, "*.md", &["B.MD", "a.md"][..]),
        (Platform::Windows, "*/page.md", &["[id]/page.md"]),
        (Platform::Windows, "[i?]/*", &["[id]/page.md"]),
        (Platform::Windows, "*.rs", &["*.rs"]),
        (Platform::Linux, "*.md", &["*.md"]),
    ] {
        assert_eq!(expand_wildcards(&to_paths(&[pattern]), platform), to_paths(expected), "{pattern}");
    }
}

#[test]
fn git_bash_translates_mounted_paths_in_arguments() {
    let table = MountTable {
        temporary_directory: PathBuf::from(r"C:\Users\dev\Temp\"),
        installation: Some(PathBuf::from(r"C:\Git")),
    };
    for (argument, expected) in [
        ("/c/src/app-fix", "C:/src/app-fix"),
        ("/d", "D:/"),
        ("/tmp", "C:/Users/dev/Temp"),
        ("/tmp/x/", "C:/Users/dev/Temp/x/"),
        ("/bin/sh", "C:/Git/usr/bin/sh"),
        ("/etc/gitconfig", "C:/Git/etc/gitconfig"),
        ("--git-dir=/c/src/.git", "--git-dir=C:/src/.git"),
    ] {
        assert_eq!(table.translate_argument(argument.as_bytes()).as_bstr(), expected);
    }
    for argument in ["", "/", "/tmpfile", "//server/c", "/dev/null", "src/c/x", "a=/c/x", "C:/c/x"] {
        assert_eq!(table.translate_argument(argument.as_bytes()).as_bstr(), argument);
    }
}
