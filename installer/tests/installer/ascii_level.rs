use gatepost_fixtures::run_isolated;
use gatepost_installer::get_default_ascii_level;
use gatepost_policy::AsciiLevel;

use crate::{install_stubs, open_repo};

const TYPOGRAPHIC_TEXT: &str = "wait \u{2014} go\n";

#[test]
fn level_is_hazards_if_one_in_twenty_files_has_lookalikes() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        // The clone has two files.
        for number in 0..17 {
            repo.write(format!("{number}.txt"), "plain\n");
        }
        repo.write("prose.md", TYPOGRAPHIC_TEXT).commit_without_hooks();
        assert_eq!(get_default_ascii_level(&open_repo(&repo)), Ok(AsciiLevel::Hazards));
        repo.write("twenty-first.txt", "plain\n").commit_without_hooks();
        assert_eq!(get_default_ascii_level(&open_repo(&repo)), Ok(AsciiLevel::Lookalikes));
    });
}

#[test]
fn reinstall_keeps_detected_level() {
    run_isolated(|environment| {
        let repo = environment.create_clone("repo", "");
        assert_eq!(install_stubs(&repo), []);
        assert_eq!(install_stubs(repo.write("prose.md", TYPOGRAPHIC_TEXT).commit_without_hooks()), []);
        assert_eq!(get_default_ascii_level(&open_repo(&repo)), Ok(AsciiLevel::Lookalikes));
    });
}
