//! Runs each parser and the code that consumes its result. None may panic or hang, and no command is executed.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use gatepost_checkpoints::record::CallRecord;
use gatepost_checkpoints::snapshot::Snapshot;
use gatepost_checkpoints::undo::merge_lines;
use gatepost_clients::Client;
use gatepost_clients::call::{Call, Edit};
use gatepost_coord::claims::Claim;
use gatepost_coord::lock::LockHolder;
use gatepost_coord::notes::Note;
use gatepost_coord::scope::Scope;
use gatepost_coord::session::Session;
use gatepost_coord::task::Task;
use gatepost_core::paths::RepoPath;
use gatepost_core::{record, text};
use gatepost_evidence::plan::{Assessment, Plan};
use gatepost_evidence::run::junit::TestCounts;
use gatepost_fixtures::{Checkout, TestEnvironment, generate_numbered_lines};
use gatepost_hook_config::receipt::Receipt;
use gatepost_landing::Outcome;
use gatepost_landing::queue::QueueEntry;
use gatepost_policy::{self as policy, EffectivePolicy, Policy};
use gatepost_repo::location::Location;
use gatepost_repo::{LfsPointer, Repo};
use gatepost_scan::{Text, ascii, conflict, leak, placeholder};
use gatepost_shell::read::FileReads;
use gatepost_shell::{AnalysisContext, Effects};
use gatepost_verdict::Gate;
use gatepost_verdict::log;
use strum::VariantArray;

use crate::checkpoint_files;

static CLONE: LazyLock<Checkout> = LazyLock::new(|| TestEnvironment::new("unused").create_clone("repo", ""));

/// Returns whether the parser accepted `input`, or `None` if its first line names no parser.
pub fn run_parser(input: &[u8]) -> Option<bool> {
    let (name, bytes) = split_first_line(input)?;
    Some(match name {
        b"bash" => fuzz_command(gatepost_shell::analyze_bash_command, bytes),
        b"pwsh" => fuzz_command(gatepost_shell::analyze_powershell_command, bytes),
        b"payload" => fuzz_payload(bytes),
        b"patch" => {
            let input = serde_json::json!({ "command": String::from_utf8_lossy(bytes) });
            let call = serde_json::json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "apply_patch", "tool_input": input });
            fuzz_payload(call.to_string().as_bytes())
        }
        b"policy" => fuzz_policy(bytes).is_some(),
        b"plan" => fuzz_plan(bytes).is_some(),
        b"record" => fuzz_record(bytes),
        b"checkpoint" => checkpoint_files::fuzz_checkpoint("files-1.bin", bytes),
        b"open-calls" => checkpoint_files::fuzz_checkpoint("calls.json", bytes),
        b"object" => checkpoint_files::fuzz_object(bytes),
        b"merge" => fuzz_merge(bytes).is_some(),
        b"junit" => fuzz_junit(bytes).is_some(),
        b"lfs" => LfsPointer::parse(bytes).is_some(),
        b"text" => fuzz_scanners(bytes, None).is_some(),
        b"gitleaks" => fuzz_scanners(&[b"a.txt\n", bytes].concat(), str::from_utf8(bytes).ok()).is_some(),
        _ => return None,
    })
}

fn split_first_line(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = input.iter().position(|&byte| byte == b'\n')?;
    Some((&input[..end], &input[end + 1..]))
}

fn fuzz_command(analyze: fn(&str, &AnalysisContext) -> Effects, line: &[u8]) -> bool {
    let deadline = Instant::now() + Duration::from_millis(200);
    let context = AnalysisContext {
        cwd: &CLONE.root,
        get_variable: &|_| None,
        get_alias: &|_, _| Some(b"!rm x".to_vec()),
        processes: gatepost_shell::ProcessSource::EMPTY,
        deadline,
    };
    let analysis = analyze(&String::from_utf8_lossy(line), &context);
    let patterns = policy::load_built_in_rules().unwrap().values().flat_map(|rule| &rule.command).flat_map(|it| &it.0);
    for pattern in patterns {
        analysis.commands.iter().take(4).for_each(|command| _ = pattern.matches(&command.program, &command.arguments));
    }
    analysis.effects.len() + count_filtered_reads(&analysis.reads, line) > 0
}

/// Runs the models of `grep`, `sed`, `awk` and other filters on `content`. Returns how many reads they support.
fn count_filtered_reads(reads: &FileReads, content: &[u8]) -> usize {
    reads.iter().take(4).filter_map(|read| read.apply_filters("a.txt", &String::from_utf8_lossy(content))).count()
}

/// A payload may be followed by a NUL and the file that it edits.
fn fuzz_payload(bytes: &[u8]) -> bool {
    let (mut parts, default_content) = (bytes.splitn(2, |&byte| byte == 0), generate_numbered_lines(9));
    let (payload, before) = (parts.next().unwrap_or_default(), parts.next().unwrap_or(default_content.as_bytes()));
    let decode_call = |&registered_for: &Client| {
        let (client, payload) = registered_for.read_payload(payload).ok()?;
        client.decode_call(&payload).ok()
    };
    let count_results = |call| match call {
        Call::Files(files) => files.edits.values().filter_map(|edits| Edit::apply_all(edits, before)).count(),
        Call::Read(reads) => count_filtered_reads(&reads, before),
        _ => 0,
    };
    Client::VARIANTS.iter().filter_map(decode_call).map(count_results).sum::<usize>() > 0
}

fn fuzz_policy(bytes: &[u8]) -> Option<()> {
    let policy: Policy =
        serde_json::from_value(policy::parse_policy("policy", bytes).ok()?).expect("what is valid loads");
    let path = RepoPath::new("docs/adr/0001-a.md");
    let _ =
        (policy.covers_path(Gate::Leak, &path), policy.is_doc(&path), policy.protected_paths.generate_sample_paths());
    policy.protects_ref(b"main", b"refs/heads/main");
    for (_, rule, _) in policy.list_enabled_rules() {
        for pattern in rule.command.iter().flat_map(|patterns| &patterns.0) {
            let words: Vec<_> = pattern.generate_example().split(' ').map(str::to_owned).collect();
            pattern.matches(&words[0], &words[1..]);
            rule.unless.iter().for_each(|exception| _ = pattern.is_exempted_by(exception, &words));
        }
        for globs in [&rule.write, &rule.read, &rule.paths].into_iter().flatten() {
            let _ = (globs.matches(&path), globs.generate_sample_paths());
        }
    }
    for sequence in policy.sequences.values() {
        sequence
            .parse_file_number(&path)
            .into_iter()
            .chain(sequence.parse_index_numbers(bytes))
            .for_each(|number| _ = sequence.format_number(number));
    }
    Some(())
}

fn fuzz_plan(bytes: &[u8]) -> Option<()> {
    let plan = Plan::parse("plan", bytes).ok()?;
    let repo = Repo::open(Location::discover_or_fail(Some(&CLONE.root)).ok()?).ok()?;
    Assessment::from_plan(&plan, &repo, &EffectivePolicy::default()).ok().map(drop)
}

fn fuzz_junit(bytes: &[u8]) -> Option<()> {
    let mut counts = TestCounts::default();
    counts.add_report(bytes).ok()?;
    assert!(counts.executed > 0 || counts.describe_failure(1).is_some(), "a report without tests passes");
    Some(())
}

/// `bytes` is the base and the two sides, separated by `|`.
fn fuzz_merge(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut parts = bytes.splitn(3, |&byte| byte == b'|');
    let (base, left, right) = (parts.next()?, parts.next()?, parts.next()?);
    if !bytes.contains(&0) {
        for other in [base, left] {
            assert_eq!(merge_lines(base, left, other).as_deref(), Some(left), "the only change is not applied");
        }
    }
    let merged = merge_lines(base, left, right);
    assert_eq!(merged, merge_lines(base, right, left), "the order of the sides changes the result");
    merged
}

fn fuzz_record(bytes: &[u8]) -> bool {
    assert!(text::quote_name(bytes).is_ascii() && text::quote_shell_word(bytes).is_ascii());
    let formatted = [
        record::decode_record(bytes).map(|session: Session| format!("{session} {}", session.entered_at.format_age())),
        record::decode_record(bytes).map(|claim: Claim| format!("{} {}", claim.key.to_shell_arguments(), claim.since)),
        record::decode_record(bytes).map(|holder: LockHolder| holder.to_string()),
        record::decode_record(bytes).map(|note: Note| note.to_string()),
        record::decode_record(bytes).map(|scope: Scope| scope.to_string()),
        record::decode_record(bytes).map(|entry: log::Entry| format!("{} {}", entry.time, entry.worktree)),
        record::decode_record(bytes).map(|snapshot: Snapshot| text::format_path(&snapshot.root())),
        record::decode_record(bytes).map(|receipt: Receipt| receipt.build),
        record::decode_record(bytes).map(|call: CallRecord| Snapshot::from_call(&call).cause),
        record::decode_record(bytes).map(|entry: QueueEntry| entry.to_string()),
        record::decode_record(bytes).map(|outcome: Outcome| outcome.message),
        record::decode_record(bytes).map(|task: Task| task.format_as_peer_data()),
    ];
    formatted.iter().any(Result::is_ok)
}

/// The first line is the file's name.
fn fuzz_scanners(bytes: &[u8], gitleaks_toml: Option<&str>) -> Option<()> {
    let (path, bytes) = split_first_line(bytes)?;
    let (text, private_words) = (Text::decode(bytes), ["hush".to_owned()]);
    let options = leak::Options {
        home: Some("/home/tester"),
        private_words: &private_words,
        report_addresses: true,
        gitleaks_toml,
        gitleaks_ignore: gitleaks_toml,
        read_file: None,
    };
    leak::Scanner::new(&options).ok()?.scan(path, &text, &mut |finding| assert!(finding.message.is_ascii())).ok()?;
    leak::mask_credentials(&[path.to_vec()], &text);
    conflict::scan(&text, &mut drop);
    placeholder::scan(
        path,
        &text,
        &placeholder::Options { is_spec: path.ends_with(b".md"), ..Default::default() },
        &mut drop,
    );
    for level in [ascii::Level::Hazards, ascii::Level::Strict] {
        ascii::scan(path, &text, level, &mut |character_finding| {
            assert!(character_finding.format_message().is_ascii())
        });
        ascii::fix_content(path, bytes, level, &|_| true);
    }
    Some(())
}
