//! Which comments no program reads.

use std::ops::Range;

use distract_core::Category;

use super::rules::{Comment, Rules};
use super::spellings::unescaped;
use crate::lexemes::Lexeme;

/// Ascending.
pub(super) fn inert_comments(rules: &Rules, source: &str, lexemes: &[Lexeme]) -> Vec<Range<usize>> {
    let is_comment = |lexeme: &Lexeme| lexeme.category == Category::Comment;
    let mut inert = Vec::new();
    for run in lexemes.split(|lexeme| !is_comment(lexeme)).filter(|run| !run.is_empty()) {
        let whole = run[0].range.start..run[run.len() - 1].range.end;
        let before = source[whole.end..].trim_start();
        for Lexeme { range, .. } in run {
            if !is_read(rules, &Comment { text: &source[range.clone()], run: &source[whole.clone()], before }) {
                inert.push(range.clone());
            }
        }
    }
    inert
}

/// Java reads escapes before comments, so `\u000a` ends a comment and starts code.
pub(super) fn hides_code(comment: &str) -> bool {
    let ends = |text: &str| text.matches(['\n', '\r', '*', '/']).count();
    comment.contains("\\u") && ends(&unescaped(comment)) != ends(comment)
}

fn is_read(rules: &Rules, comment: &Comment<'_>) -> bool {
    let takes_next_line = rules.has_preprocessor && comment.text.ends_with('\\');
    takes_next_line
        || hides_code(comment.text)
        || rules.directives.iter().any(|start| comment.text.starts_with(start))
        || (rules.reads_comment)(comment)
}
