//! Probes that change the whitespace between lexemes. That in strings and comments, and after a backslash, stays.

use std::ops::Range;

use distract_core::Category;

use super::rewrite::spliced;
use crate::edits::editor::Editor;
use crate::edits::outcome::{Edited, Obstacle, Splice};
use crate::edits::sites::INDENT;

/// The whitespace before a line's first lexeme, back to the lexeme before it.
struct Gap<'a> {
    range: Range<usize>,
    text: &'a str,
    /// The indentation that it ends with.
    margin: &'a str,
    opens_block: bool,
    /// Whether it follows a comment that a program reads, and that may have to stay next to the code.
    follows_directive: bool,
}

fn gaps(editor: &Editor) -> Vec<Gap<'_>> {
    let mut found = Vec::new();
    let (mut start, mut opens_block, mut follows_directive) = (0, false, false);
    for lexeme in editor.lexemes.iter().filter(|lexeme| lexeme.range.end <= editor.source.len()) {
        let text = &editor.source[start..lexeme.range.start];
        let is_continued = text.contains('\\') || editor.source[..start].ends_with('\\');
        if (start == 0 || text.contains('\n')) && !is_continued {
            let margin = text.rsplit('\n').next().unwrap_or_default();
            found.push(Gap { range: start..lexeme.range.start, text, margin, opens_block, follows_directive });
        }
        start = lexeme.range.end;
        let is_comment = lexeme.category == Category::Comment;
        follows_directive = is_comment && editor.comments.binary_search_by_key(&start, |comment| comment.end).is_err();
        opens_block = if is_comment { opens_block } else { editor.source[..start].ends_with(['{', ':']) };
    }
    found
}

/// What the program adds to the indentation for each block.
pub(super) fn indent_step(editor: &Editor) -> &str {
    let steps = gaps(editor);
    let steps = steps.windows(2).filter(|pair| pair[1].opens_block);
    let steps = steps.filter_map(|pair| pair[1].margin.strip_prefix(pair[0].margin));
    steps.filter(|step| !step.is_empty()).min_by_key(|step| step.len()).unwrap_or(INDENT)
}

pub(super) fn with_tabs(editor: &Editor) -> Result<Edited, Obstacle> {
    let step = indent_step(editor).len();
    let is_uneven = |gap: &Gap| gap.opens_block && !gap.margin.len().is_multiple_of(step);
    let gaps = gaps(editor);
    if gaps.iter().any(|gap| gap.margin.contains('\t') || (editor.language.indentation_matters && is_uneven(gap))) {
        return Err(Obstacle::NothingToChange);
    }
    indented(editor, |margin| "\t".repeat(margin.len() / step) + &" ".repeat(margin.len() % step))
}

pub(super) fn widened(editor: &Editor) -> Result<Edited, Obstacle> {
    indented(editor, |margin| margin.replace(' ', "  ").replace('\t', &INDENT.repeat(2)))
}

fn indented(editor: &Editor, new_margin: impl Fn(&str) -> String) -> Result<Edited, Obstacle> {
    if editor.language.indentation_matters {
        if editor.end.is_some() {
            return Err(Obstacle::PastTheEnd);
        }
        let gaps = gaps(editor);
        let is_all = |blank: char| gaps.iter().all(|gap| gap.margin.chars().all(|it| it == blank));
        if !is_all(' ') && !is_all('\t') {
            return Err(Obstacle::NothingToChange);
        }
    }
    relaid(editor, |gap| [&gap.text[..gap.text.len() - gap.margin.len()], &new_margin(gap.margin)].concat())
}

pub(super) fn with_blank_lines(editor: &Editor) -> Result<Edited, Obstacle> {
    let line_end = if editor.source.contains("\r\n") { "\r\n" } else { "\n" };
    between_lines(editor, |text| text.replacen('\n', &["\n", line_end].concat(), 1))
}

pub(super) fn without_blank_lines(editor: &Editor) -> Result<Edited, Obstacle> {
    between_lines(editor, |text| match text.find('\n').zip(text.rfind('\n')) {
        Some((first, last)) => [&text[..first], &text[last..]].concat(),
        None => text.into(),
    })
}

pub(super) fn with_crlf(editor: &Editor) -> Result<Edited, Obstacle> {
    between_lines(editor, |text| text.replace("\r\n", "\n").replace('\n', "\r\n"))
}

fn between_lines(editor: &Editor, change: impl Fn(&str) -> String) -> Result<Edited, Obstacle> {
    relaid(editor, |gap| if gap.follows_directive { gap.text.into() } else { change(gap.text) })
}

fn relaid(editor: &Editor, new_text: impl Fn(&Gap<'_>) -> String) -> Result<Edited, Obstacle> {
    // Macros fill C with errors that mean nothing. Elsewhere an error may hide where a string ends.
    if editor.parsed.has_error() && !editor.language.edits.has_preprocessor {
        return Err(Obstacle::NothingToChange);
    }
    let splices = gaps(editor).into_iter().filter(|gap| editor.may_edit(&gap.range)).filter_map(|gap| {
        let text = new_text(&gap);
        (text != gap.text).then_some(Splice { range: gap.range, text })
    });
    spliced(editor, splices.collect())
}
