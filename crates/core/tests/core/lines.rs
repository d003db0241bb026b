use gatepost_core::lines::{self, LineSet};
use gatepost_fixtures::check_property;
use proptest::prelude::*;

#[derive(Debug, Clone)]
enum LineEdit {
    Keep,
    Delete,
    InsertBefore,
}

#[test]
fn unchanged_line_maps_to_its_old_line_number() {
    let old: Vec<_> = (0..40).map(|number| format!("old {number}\n")).collect();
    let edit = prop_oneof![4 => Just(LineEdit::Keep), 1 => Just(LineEdit::Delete), 1 => Just(LineEdit::InsertBefore)];
    check_property(200, prop::collection::vec(edit, old.len()), |edits| {
        let new: Vec<_> = std::iter::zip(&old, edits)
            .flat_map(|(line, edit)| match edit {
                LineEdit::Keep => vec![line.clone()],
                LineEdit::Delete => vec![],
                LineEdit::InsertBefore => vec!["new\n".to_owned(), line.clone()],
            })
            .collect();
        let hunks = lines::compute_hunks(old.concat().as_bytes(), new.concat().replace('\n', "\r\n").as_bytes());
        for (number, line) in (0..).zip(&new).filter(|(_, line)| line.starts_with("old")) {
            let origin: Vec<_> =
                LineSet::from_iter(std::iter::once(number..number + 1)).map_to_old_lines(&hunks).lines().collect();
            assert_eq!(origin, [old.iter().position(|old| old == line).unwrap() as u32]);
        }
    });
}

#[test]
fn line_set_union_and_intersection_display_one_based() {
    let (left, right) = (LineSet::from_iter([4..6, 0..1, 5..8, 9..9]), LineSet::from_iter([1..5, 7..20]));
    assert_eq!(left.to_string(), "lines 1, 5-8");
    assert_eq!(left.intersection(&right).to_string(), "lines 5, 8");
    assert_eq!(left.union(&right).to_string(), "lines 1-20");
}

#[test]
fn hunks_of_a_long_file_turn_the_old_lines_into_the_new_ones() {
    let splices = prop::collection::vec((0..400_usize, 0..3_usize, 0..3_usize), 1..4);
    check_property(200, (1..500_usize, splices), |(period, splices)| {
        let old: Vec<_> = (0..420).map(|number| format!("line {}\n", number % period)).collect();
        let mut new = old.clone();
        for (start, removed_count, added_count) in splices {
            new.splice(start..start + removed_count, vec!["line 0\n".to_owned(); added_count]);
        }
        let (old_text, new_text, mut patched) = (old.concat(), new.concat(), old.clone());
        let hunks = lines::compute_hunks(old_text.as_bytes(), new_text.as_bytes());
        let to_indices = |range: &std::ops::Range<u32>| range.start as usize..range.end as usize;
        for hunk in hunks.iter().rev() {
            patched.splice(to_indices(&hunk.before), new[to_indices(&hunk.after)].iter().cloned());
        }
        assert_eq!(patched, new);
        assert_eq!(lines::are_equal(old_text.as_bytes(), new_text.as_bytes()), old == new);
    });
}
