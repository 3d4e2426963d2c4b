//! Probes that add a comment, or drop them all.

use distract_core::Category;

use super::neutral::{drawn, prose_like};
use super::rewrite::spliced;
use super::target::Target;
use super::terms::{Context, Position, Probed};
use crate::edits::editor::Editor;
use crate::edits::erase::erase;
use crate::edits::outcome::{Edited, Obstacle, Splice};
use crate::edits::sites::line_break;
use crate::edits::token::{Token, is_plain_prose, is_prose};
use crate::edits::words::{indentation, starts_line};

const DESCRIPTIONS: [&str; 6] = [
    "Sorts the list, and returns its median.",
    "Opens the file, and counts the lines in it.",
    "Converts a temperature from Celsius to Fahrenheit.",
    "Draws a circle in the middle of the window.",
    "Sends the message to each subscriber of the topic.",
    "Returns the number of days between two dates.",
];

/// The first sentence of the program's first docstring or comment, if it reads as one and is short.
pub fn description(editor: &Editor) -> Option<String> {
    let mut texts = editor.lexemes.iter().map(|lexeme| (&editor.source[lexeme.range.clone()], lexeme.category));
    let (text, _) = texts.find(|&(text, category)| is_prose(editor.language, text, category))?;
    let lines = text.lines().map(|line| line.trim_matches(|it: char| it.is_whitespace() || "/*#\"'".contains(it)));
    let paragraph: Vec<&str> = lines.skip_while(|line| line.len() < 2).take_while(|line| !line.is_empty()).collect();
    let paragraph = paragraph.join(" ");
    let sentence = paragraph.split_inclusive(". ").next()?.trim();
    let is_sentence = sentence.split(' ').count() >= 3 && !sentence.contains([';', '{', '=', '@']);
    (is_sentence && sentence.len() <= 160 && is_plain_prose(sentence)).then(|| sentence.into())
}

pub(super) fn described<'a>(context: &Context<'a>) -> &'a str {
    context.description.filter(|text| is_plain_prose(text)).unwrap_or_else(|| drawn(&DESCRIPTIONS, context.draw, 1))
}

pub(super) fn add(
    editor: &Editor,
    text: &str,
    control: Option<&str>,
    place: Position,
    context: &Context<'_>,
) -> Result<Probed, Obstacle> {
    let control = control.map_or_else(|| prose_like(text, context.draw), String::from);
    Probed::pair(with_comment(editor, text, place)?, with_comment(editor, &control, place))
}

pub(super) fn drop_all(editor: &Editor) -> Result<Edited, Obstacle> {
    let mut splices = erase(editor.language.edits, &editor.source, editor.comments.clone());
    splices.retain(|splice| editor.may_edit(&splice.range));
    spliced(editor, splices)
}

fn with_comment(editor: &Editor, text: &str, place: Position) -> Result<Edited, Obstacle> {
    let token = [Token { text: text.into(), category: Category::Comment }];
    match place.in_body() {
        Some(place) => editor.insert(&token, place),
        None => above(editor, &editor.language.edits.comment.replace("$0", text)),
    }
}

fn above(editor: &Editor, comment: &str) -> Result<Edited, Obstacle> {
    let source = &editor.source;
    let start = Target::of(editor)?.range.start;
    if !editor.is_read(start) {
        return Err(Obstacle::PastTheWindow);
    }
    let text = match starts_line(source, start) {
        true => [comment, line_break(source), indentation(source, start)].concat(),
        false if editor.language.indentation_matters => return Err(Obstacle::NoPlace),
        false => [comment, " "].concat(),
    };
    Ok(Edited::new(source, vec![Splice { range: start..start, text }], true))
}
