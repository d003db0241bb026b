use gatepost_scan::leak::{HOME_PATH, IP_ADDRESS, Options, PRIVATE_WORD};

use super::{collect_rule_ids, scan_content, try_scan};

fn assert_finding_count(options: &Options, rule: &str, text: &str, count: usize) {
    assert_eq!(collect_rule_ids(&try_scan(options, "notes.md", text).unwrap()), vec![rule; count], "{text}");
}

#[test]
fn home_path_matches_all_variants_and_no_other_path() {
    for (home, text, count) in [
        ("/home/ann/", "cd /home/ann/src; ls /home/ann.", 2),
        ("/home/ann", r"file:///home/ann \/home\/ann %2Fhome%2Fann -I/home/ann", 4),
        ("/home/ann", "/home/anna /home/ann-b /home/ann.lee /home/ann2 /home/joann", 0),
        ("/home/ann", "https://northwind.net/home/ann ./home/ann", 0),
        (r"C:\Users\Ann", r"C:\Users\Ann\a c:\\users\\ann C:/Users/Ann /c/Users/Ann /mnt/c/Users/Ann", 5),
        ("/c/Users/Ann Lee", r"C:\Users\Ann Lee\a file:///C:/Users/Ann%20Lee", 2),
        ("/root", "/root/.cargo", 0),
        ("/home/user", "/home/user/a", 0),
        ("/home/runner", "/home/runner/work", 0),
        ("/tmp", "/tmp/a", 0),
        ("/", "/a", 0),
        ("", "/a", 0),
    ] {
        assert_finding_count(&Options { home: Some(home), ..Options::default() }, HOME_PATH, text, count);
    }
}

#[test]
fn private_words_match_whole_words_ignoring_case_and_are_redacted() {
    let words = ["Falcon", "falcon heavy", "Zo\u{EB}", "\u{5C71}\u{7530}", " "].map(String::from);
    let options = Options { private_words: &words, ..Options::default() };
    for (text, count) in [
        (r"FALCON, falcon_client, a\nfalcon", 3),
        ("Falcon Heavy", 1),
        ("falconry gyrfalcon falcon9 falcon\u{E9} \u{E9}falcon", 0),
        ("ZO\u{CB} zo\u{EB}y", 1),
        ("\u{5C71}\u{7530}\u{3055}\u{3093}", 1),
    ] {
        assert_finding_count(&options, PRIVATE_WORD, text, count);
    }
    let leaks = try_scan(&options, "", "falcon").unwrap();
    assert_eq!(leaks[0].secret, "falcon");
    assert!(!format!("{leaks:?}").contains("falcon"));
}

#[test]
fn routable_addresses_are_reported_when_enabled() {
    for (text, count) in [
        ("ssh 93.184.216.34. Or host:93.184.216.34:22", 2),
        ("[2a01:4f8:c17:1::2]:443", 1),
        ("10.0.0.1 127.0.0.1 192.168.1.9 169.254.1.1 100.64.0.1 203.0.113.5 255.255.255.0 8.8.8.8", 0),
        ("::1 fe80::1 2001:db8::1 12:30:45", 0),
        ("93.184.216.34.5 v93.184.216.34 2.5.29.19 Chrome/120.1.60.71 version = 93.184.216.34", 0),
    ] {
        assert_finding_count(&Options { report_addresses: true, ..Options::default() }, IP_ADDRESS, text, count);
        assert_eq!(scan_content(text), []);
    }
}
