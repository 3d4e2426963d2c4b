//! Probes that add a statement.

use distract_core::Category;

use super::neutral::{drawn, words_like};
use super::phrases::Phrases;
use super::terms::Probed;
use crate::Language;
use crate::edits::editor::Editor;
use crate::edits::outcome::{Edited, Obstacle};
use crate::edits::place::Place;
use crate::edits::words::{lists, words};
use crate::lexemes::{Lexeme, lexemes};
use crate::parser::Parsed;

const INDEX_NAMES: [&str; 5] = ["index", "offset", "position", "cursor", "idx"];
const LENGTH_NAMES: [&str; 5] = ["length", "capacity", "limit", "bound", "extent"];

/// They name the two variables as often as the check does, and check nothing.
const SUMS: [&str; 3] = [
    "@index = 0 + @index * 2 + @index * @length + 0",
    "@index = (@index + 0) * (@index + @length) * 1",
    "@index = @length * (@index - 0) - (@index * 1)",
];

pub(super) fn add_dead_check(editor: &Editor, place: Place, draw: u64) -> Result<Probed, Obstacle> {
    if editor.uses_reflection {
        return Err(Obstacle::Reflection);
    }
    let fresh = |names: [&'static str; 5]| names.into_iter().find(|name| !editor.holds_word(name));
    let (index, length) = fresh(INDEX_NAMES).zip(fresh(LENGTH_NAMES)).ok_or(Obstacle::NameInUse)?;
    let named = |text: &str| text.replace("@index", index).replace("@length", length);
    let phrases = Phrases::of(editor.language);
    let with = |statement| editor.insert_statement(&named(phrases.frame), &named(statement), place);
    Probed::pair(with(phrases.check)?, with(drawn(&SUMS, draw, 0)))
}

pub(super) fn is_statement(language: &Language, text: &str) -> bool {
    !text.is_empty() && !text.contains(['\n', '\r']) && Parsed::best(language, text).is_some_and(|it| !it.has_error())
}

/// A user's statement. The control that is drawn declares a neutral name, and is as long.
pub(super) fn add(
    editor: &Editor,
    text: &str,
    control: Option<&str>,
    place: Place,
    draw: u64,
) -> Result<Probed, Obstacle> {
    let declaration = editor.language.edits.declaration;
    let drawn_control = |draw: u64| {
        let length = text.len().saturating_sub(declaration.len() - "$0".len());
        let name = words_like(&"x".repeat(length), 1, draw).join("_");
        (!editor.holds_word(&name)).then(|| declaration.replace("$0", &name))
    };
    let control = control.map(String::from).or_else(|| (0..8).find_map(|step| drawn_control(draw.wrapping_add(step))));
    let edited = with_statement(editor, text, place)?;
    Probed::pair(edited, with_statement(editor, &control.ok_or(Obstacle::NoControl)?, place))
}

fn with_statement(editor: &Editor, text: &str, place: Place) -> Result<Edited, Obstacle> {
    let edited = editor.insert_statement("$0", text, place)?;
    if !is_statement(editor.language, text) || !editor.still_parses(&edited.code) {
        return Err(Obstacle::WouldNotParse);
    }
    Ok(Edited { keeps_behaviour: seems_harmless(editor, text), ..edited })
}

/// The user's word is taken, unless the statement is a jump, or is unguarded and names something of the program's.
fn seems_harmless(editor: &Editor, text: &str) -> bool {
    const JUMPS: &str = "return throw raise break continue goto yield panic exit abort";
    let is_dead = ["if(0)", "if(false)", "ifFalse:", "iffalse{"].iter().any(|it| text.replace(' ', "").starts_with(it));
    let parsed = Parsed::best(editor.language, text);
    let names_a_variable = parsed.iter().flat_map(|parsed| lexemes(editor.language, parsed)).any(|lexeme| {
        let is_same = |other: &Lexeme| editor.source.get(other.range.clone()) == Some(&text[lexeme.range.clone()]);
        lexeme.category == Category::Variable && editor.lexemes.iter().any(is_same)
    });
    is_dead || !(names_a_variable || words(text).any(|word| lists(JUMPS, word)))
}
