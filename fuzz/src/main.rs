//! The fuzz target. An input's first line names a parser, and the rest goes to it. `fuzz/run` starts it.
//!
//! Built without the feature `libfuzzer`, it reads one input from stdin, to reproduce a crash.

#![cfg_attr(feature = "libfuzzer", no_main)]

mod checkpoint_files;
mod parsers;

#[cfg(feature = "libfuzzer")]
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    parsers::run_parser(input);
});

#[cfg(not(feature = "libfuzzer"))]
fn main() -> std::io::Result<()> {
    let mut input = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut input)?;
    println!("{:?}", parsers::run_parser(&input));
    Ok(())
}

#[test]
fn seeds_parse_and_crash_inputs_do_not_panic() {
    gatepost_fixtures::run_isolated(|_| {
        for directory in ["seeds", "crashes"] {
            for file in std::fs::read_dir(format!("{}/{directory}", env!("CARGO_MANIFEST_DIR"))).into_iter().flatten() {
                let path = file.unwrap().path();
                let was_parsed = parsers::run_parser(&std::fs::read(&path).unwrap());
                assert!(was_parsed == Some(true) || (directory == "crashes" && was_parsed.is_some()), "{path:?}");
            }
        }
    });
}

/// Replaces ranges of a seed with arbitrary bytes and with other ranges of it. This needs no instrumented build.
#[test]
fn mutated_reports_and_merges_do_not_panic() {
    use proptest::collection::vec;
    use proptest::prelude::any;
    use proptest::sample::Index;

    for seed in [include_str!("../seeds/junit"), include_str!("../seeds/merge")] {
        let (name, body) = seed.as_bytes().split_at(seed.find('\n').unwrap() + 1);
        let select_range = |(start, length): (Index, usize), size: usize| {
            let start = start.index(size + 1);
            start..size.min(start + length)
        };
        let range = (any::<Index>(), 0..24_usize);
        let mutations = vec((range.clone(), range, vec(any::<u8>(), 0..2)), 1..6);
        gatepost_fixtures::check_property(gatepost_fixtures::get_case_count(2000), mutations, |mutations| {
            let mut input = body.to_vec();
            for (target, source, bytes) in mutations {
                let replacement = [&body[select_range(source, body.len())], &bytes].concat();
                input.splice(select_range(target, input.len()), replacement);
            }
            assert!(parsers::run_parser(&[name, &input].concat()).is_some());
        });
    }
}
