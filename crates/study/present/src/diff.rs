//! Showing where an edit has changed a program.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

/// The lines that are shown on either side of a change.
const CONTEXT: usize = 4;

/// A stretch of a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span<'a> {
    pub text: &'a str,
    pub is_changed: bool,
}

impl<'a> Span<'a> {
    /// It stands for lines that are left out.
    pub const GAP: Self = Self::kept("…");

    const fn kept(text: &'a str) -> Self {
        Self { text, is_changed: false }
    }
}

/// The lines of `code` around each place where it differs from `other`, as spans. Blank lines are dropped.
pub fn changed_lines<'a>(code: &'a str, other: &str) -> Vec<Vec<Span<'a>>> {
    let (own, others) = (filled_lines(code), filled_lines(other));
    let mut shown = Vec::new();
    let mut covered = 0;
    for change in group_diff_ops(capture_diff_slices(Algorithm::Myers, &others, &own), CONTEXT).concat() {
        let (_, in_others, in_own) = change.as_tag_tuple();
        if in_own.is_empty() {
            continue;
        }
        if in_own.start > covered {
            shown.push(vec![Span::GAP]);
        }
        covered = in_own.end;
        shown.extend(changed_words(&own[in_own], &others[in_others]));
    }
    if covered < own.len() {
        shown.push(vec![Span::GAP]);
    }
    shown
}

/// Two programs as they are or, if only their whitespace differs, with that written out. A diff would else show nothing.
pub fn with_layout_shown(programs: [&str; 2]) -> [String; 2] {
    let [one, other] = programs.map(|code| code.split_whitespace().collect::<String>());
    let shown = |code: &str| code.replace(' ', "·").replace('\t', "→").replace('\r', "\\r").replace('\n', "¶\n");
    programs.map(|code| if one == other { shown(code) } else { code.into() })
}

/// Some lines, each split where it has words and signs that the lines in their place lack.
fn changed_words<'a>(own: &[&'a str], others: &[&str]) -> Vec<Vec<Span<'a>>> {
    let (own_words, other_words) = (words_of(own), words_of(others));
    let mut is_changed = vec![false; own_words.len()];
    for change in capture_diff_slices(Algorithm::Myers, &other_words, &own_words) {
        is_changed[change.new_range()].fill(change.tag() != DiffTag::Equal);
    }
    let mut is_changed = is_changed.into_iter();
    let split = |&line: &&'a str| spans(line, words(line).into_iter().filter(|_| is_changed.next() == Some(true)));
    own.iter().map(split).collect()
}

/// Changed words that only whitespace keeps apart make one span.
fn spans(line: &str, changed_words: impl Iterator<Item = Range<usize>>) -> Vec<Span<'_>> {
    let mut changed: Vec<Range<usize>> = Vec::new();
    for word in changed_words {
        match changed.last_mut().filter(|last| line[last.end..word.start].trim().is_empty()) {
            Some(last) => last.end = word.end,
            None => changed.push(word),
        }
    }
    let mut spans = Vec::new();
    let mut covered = 0;
    for range in changed {
        spans.push(Span::kept(&line[covered..range.start]));
        covered = range.end;
        spans.push(Span { text: &line[range], is_changed: true });
    }
    spans.push(Span::kept(&line[covered..]));
    spans
}

fn words_of<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    lines.iter().flat_map(|&line| words(line).into_iter().map(move |word| &line[word])).collect()
}

/// Where the names, numbers and single signs of a text are.
fn words(text: &str) -> Vec<Range<usize>> {
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut words: Vec<Range<usize>> = Vec::new();
    for (start, character) in text.char_indices().filter(|(_, character)| !character.is_whitespace()) {
        let end = start + character.len_utf8();
        match words.last_mut().filter(|_| is_in_name(character) && text[..start].ends_with(is_in_name)) {
            Some(word) => word.end = end,
            None => words.push(start..end),
        }
    }
    words
}

fn filled_lines(code: &str) -> Vec<&str> {
    code.lines().filter(|line| !line.trim().is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(code: &str, other: &str) -> String {
        let mark = |span: &Span<'_>| if span.is_changed { format!("[{}]", span.text) } else { span.text.into() };
        let line = |spans: Vec<Span<'_>>| spans.iter().map(mark).collect::<String>();
        changed_lines(code, other).into_iter().map(line).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn a_rename_marks_the_name_and_an_insertion_all_that_it_adds() {
        assert_eq!(shown("f(né, né_2);", "f(a, né_2);"), "f([né], né_2);");
        assert_eq!(shown("int a;\n  int x;", "int a;"), "int a;|  [int x;]");
        assert_eq!(
            shown("int f(int a) { int x; return a; }", "int f(int a) { return a; }"),
            "int f(int a) { [int x;] return a; }"
        );
    }

    #[test]
    fn both_sides_show_the_place_of_an_insertion_and_only_the_new_line_is_marked() {
        let before = "a b c d e f g h i j k l m".replace(' ', "\n\n");
        let after = before.replace('g', "new\ng");
        assert_eq!(shown(&after, &before), "…|c|d|e|f|[new]|g|h|i|j|…");
        assert_eq!(shown(&before, &after), "…|c|d|e|f|g|h|i|j|…");
    }

    #[test]
    fn a_change_of_layout_alone_is_written_out() {
        let layout = |before, after| {
            let [before, after] = with_layout_shown([before, after]);
            shown(&after, &before)
        };
        assert_eq!(layout("a\n b", "a\n\n\tb"), "a¶|[¶]|[→]b");
        assert_eq!(layout("a\nb", "a\r\nb"), "a[\\r]¶|b");
        assert_eq!(layout("a b", "a c"), "a [c]");
    }

    #[test]
    fn a_gap_stands_between_changes_that_are_far_apart() {
        let before = "a b c d e f g h i j a".replace(' ', "\n");
        assert_eq!(shown(&before.replace('a', "z"), &before), "[z]|b|c|d|e|…|g|h|i|j|[z]");
    }
}
