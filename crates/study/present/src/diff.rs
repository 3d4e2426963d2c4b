//! Showing where an edit has changed a program.

use std::collections::HashMap;
use std::ops::Range;

/// The lines that are shown on either side of a changed one.
const CONTEXT: usize = 4;
const GAP: Line<'_> = Line { text: "…", is_changed: false };

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Line<'a> {
    pub text: &'a str,
    pub is_changed: bool,
}

/// The lines of `code` that `other` lacks, with a few around them and around the place where the two part. Blank
/// lines are dropped.
pub fn changed_lines<'a>(code: &'a str, other: &str) -> Vec<Line<'a>> {
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for text in filled_lines(other) {
        *unmatched.entry(text).or_default() += 1;
    }
    let mut lines = Vec::new();
    for text in filled_lines(code) {
        let twins = unmatched.get_mut(text).filter(|count| **count > 0);
        lines.push(Line { text, is_changed: twins.is_none() });
        if let Some(count) = twins {
            *count -= 1;
        }
    }

    let parting = filled_lines(code).zip(filled_lines(other)).take_while(|(own, others)| own == others).count();
    let mut shown = Vec::new();
    for (number, &line) in lines.iter().enumerate() {
        let around = &lines[number.saturating_sub(CONTEXT)..lines.len().min(number + CONTEXT + 1)];
        if number.abs_diff(parting) <= CONTEXT || around.iter().any(|line| line.is_changed) {
            shown.push(line);
        } else if shown.last() != Some(&GAP) {
            shown.push(GAP);
        }
    }
    shown
}

/// A stretch of a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span<'a> {
    pub text: &'a str,
    pub is_changed: bool,
}

/// A changed line of `code`, split where it has words and signs that `code` has more of than `other` does.
pub fn changed_words<'a>(line: &'a str, code: &str, other: &str) -> Vec<Span<'a>> {
    let mut surplus: HashMap<&str, isize> = HashMap::new();
    for (text, sign) in [(code, 1), (other, -1)] {
        words(text).into_iter().for_each(|word| *surplus.entry(&text[word]).or_default() += sign);
    }
    let mut changed: Vec<Range<usize>> = Vec::new();
    for word in words(line).into_iter().filter(|word| surplus.get(&line[word.clone()]).is_some_and(|&more| more > 0)) {
        match changed.last_mut().filter(|last| line[last.end..word.start].trim().is_empty()) {
            Some(last) => last.end = word.end,
            None => changed.push(word),
        }
    }
    let mut spans = Vec::new();
    let mut covered = 0;
    for range in changed {
        spans.push(Span { text: &line[covered..range.start], is_changed: false });
        covered = range.end;
        spans.push(Span { text: &line[range], is_changed: true });
    }
    spans.push(Span { text: &line[covered..], is_changed: false });
    spans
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

fn filled_lines(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter(|line| !line.trim().is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_marks_the_name_and_an_insertion_all_that_it_adds() {
        let marked = |line, code, other| {
            let mark = |span: Span<'_>| if span.is_changed { format!("[{}]", span.text) } else { span.text.into() };
            changed_words(line, code, other).into_iter().map(mark).collect::<String>()
        };
        assert_eq!(marked("f(né, né_2);", "f(né, né_2);", "f(a, né_2);"), "f([né], né_2);");
        assert_eq!(marked("  int x;", "int a;\n  int x;", "int a;"), "  [int x;]");
    }

    #[test]
    fn both_sides_show_the_place_of_an_insertion_and_only_the_new_line_is_marked() {
        let before = "a b c d e f g h i j k l m".replace(' ', "\n\n");
        let after = before.replace('g', "new\ng");
        let shown = |code, other| {
            let mark = |line: Line<'_>| if line.is_changed { format!("[{}]", line.text) } else { line.text.into() };
            changed_lines(code, other).into_iter().map(mark).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(shown(&after, &before), "… c d e f [new] g h i j …");
        assert_eq!(shown(&before, &after), "… c d e f g h i j k …");
    }
}
