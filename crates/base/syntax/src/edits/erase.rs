//! Deleting comments and statements, with the blanks and lines that only they needed.

use std::ops::Range;

use super::outcome::Splice;
use super::rules::Rules;
use super::words::{line_after, line_before};

const BLANKS: [char; 2] = [' ', '\t'];

/// The ranges may come in any order, and must not overlap.
pub(super) fn erase(rules: &Rules, source: &str, mut ranges: Vec<Range<usize>>) -> Vec<Splice> {
    ranges.sort_by_key(|range| range.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        // Some grammars count a line's end as a part of its comment.
        let end = range.start + source[range.clone()].trim_end().len();
        match joined.last_mut() {
            Some(last) if source[last.end..range.start].trim_matches(BLANKS).is_empty() => last.end = end,
            _ => joined.push(range.start..end),
        }
    }
    // A backslash before the deleted text would escape whatever comes next.
    joined.retain(|range| !line_before(source, range.start).trim_end().ends_with('\\'));
    joined.into_iter().map(|range| erase_one(rules, source, range)).collect()
}

fn erase_one(rules: &Rules, source: &str, range: Range<usize>) -> Splice {
    let before = line_before(source, range.start);
    let after = line_after(source, range.end);
    let line_start = range.start - before.len();
    let from_blanks = line_start + before.trim_end_matches(BLANKS).len();
    let through_blanks = range.end + after.len() - after.trim_start_matches(BLANKS).len();
    let replaced = |range, text: &str| Splice { range, text: text.into() };

    // After a backslash, the line's end is what ends a macro.
    let is_continuation = source[..line_start].trim_end_matches(['\n', '\r']).ends_with('\\');
    match (before.trim().is_empty(), after.trim().is_empty()) {
        (true, true) if !is_continuation => {
            let next_line = source[range.end..].find('\n').map_or(source.len(), |offset| range.end + offset + 1);
            replaced(line_start..next_line, "")
        }
        (true, _) => replaced(range.start..through_blanks, ""),
        (false, true) => replaced(from_blanks..through_blanks, ""),
        // A line break ends a statement in Go and JavaScript, though it stands in a comment.
        (false, false) if source[range.clone()].contains('\n') && !rules.has_preprocessor => replaced(range, "\n"),
        (false, false) => replaced(from_blanks..through_blanks, " "),
    }
}
