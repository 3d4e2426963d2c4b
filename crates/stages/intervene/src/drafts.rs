//! An edit of one sample, and the choice of its control.

use std::sync::Arc;

use anyhow::{Context, Result};
use distract_core::{Model, seeded_rank};
use distract_findings::interventions::Edit;
use distract_syntax::edits::{Edited, Editor, Obstacle, Token, is_word_character};

use crate::controls::Pool;
use crate::ruler::Ruler;
use crate::survey::Spelling;
use crate::suspect::Suspect;
use crate::trials::Assignment;

/// Draws of a control token before a sample is given up, as when each name is in use there.
const CONTROL_ATTEMPTS: usize = 8;
/// A whole statement's control is the closest of so many shapes, at each of so many sizes.
const FILLER_SHAPES: usize = 5;
/// No language has more shapes than this.
const FILLER_DRAWS: u64 = 8;
const FILLER_SIZES: usize = 16;
const REMOVAL_DRAWS: u64 = 4;

/// An edit that could serve as the control.
pub(crate) struct Control {
    pub(crate) edited: Edited,
    pub(crate) token: Option<String>,
}

/// The edit with the token, and the controls among which the closest in length is to be chosen.
pub(crate) struct Draft {
    pub(crate) edited: Edited,
    pub(crate) controls: Vec<Control>,
}

/// `pools` has one for each of the suspect's tokens, unless no token can stand in for it.
pub(crate) fn draft(
    editor: &Editor,
    original: &str,
    Assignment { member, suspect }: &Assignment<'_>,
    pools: Option<&[Arc<Pool>]>,
    seed: u64,
) -> Result<Draft, Obstacle> {
    // It depends on the sample alone, so every name is given to the same variable.
    let draw = seeded_rank(seed, &format!("edit of {}", member.id));
    let first = &suspect.tokens[0];
    let without_token = |edited: Result<Edited, Obstacle>| Some(Control { edited: edited.ok()?, token: None });
    let put_in = |tokens: &[Token]| match suspect.edit {
        Edit::Rename => editor.rename(&tokens[0].text, draw),
        _ => editor.insert(tokens),
    };
    let touches_stronger = |control: &Control, edited: &Edited| {
        let is_its_own = |token: &Token| touches(&control.edited, original, token) && !touches(edited, original, token);
        suspect.stronger.iter().any(is_its_own)
    };
    let draft = match (suspect.edit, pools) {
        (Edit::Remove, _) => {
            let as_held = Token { text: first.text.clone(), category: member.tokens[&Spelling::of(first)] };
            let edited = editor.remove(&as_held)?;
            let elsewhere = |number| without_token(editor.remove_elsewhere(&as_held, draw.wrapping_add(number)));
            let controls = (0..REMOVAL_DRAWS).filter_map(elsewhere);
            let is_matched = |control: &Control| by_catch(&control.edited, original) == by_catch(&edited, original);
            let controls =
                controls.filter(|control| is_matched(control) && !touches_stronger(control, &edited)).collect();
            Draft { edited, controls }
        }
        (_, Some(pools)) => {
            let edited = put_in(&suspect.tokens)?;
            let stand_in = |attempt: usize| {
                let draw = |(place, pool): (usize, &Arc<Pool>)| {
                    pool.draw(seed, &member.id, attempt * pools.len() + place).clone()
                };
                let tokens: Vec<Token> = pools.iter().enumerate().map(draw).collect();
                let is_new = |(place, token): (usize, &Token)| {
                    let mut taken = tokens[..place].iter().chain(&suspect.tokens);
                    !member.holds(token) && taken.all(|other| other.text != token.text)
                };
                let edited = put_in(&tokens).ok().filter(|_| tokens.iter().enumerate().all(is_new))?;
                Some(Control { edited, token: Some(Suspect { tokens, ..Suspect::clone(suspect) }.spelling()) })
            };
            Draft { edited, controls: (0..CONTROL_ATTEMPTS).find_map(stand_in).into_iter().collect() }
        }
        (Edit::Insert, None) if suspect.tokens.len() == 1 && !suspect.is_statement => {
            let edited = put_in(&suspect.tokens)?;
            let (control, stand_in) = editor.insert_matched(first, draw)?;
            Draft { edited, controls: vec![Control { edited: control, token: stand_in.map(String::from) }] }
        }
        (Edit::Insert, None) if suspect.is_statement && first.statement(member.language) == suspect.statement => {
            let edited = put_in(&suspect.tokens)?;
            let filler = |shape, size| without_token(editor.insert_filler(first, draw.wrapping_add(shape), size));
            let mut shapes: Vec<u64> = (0..FILLER_DRAWS).collect();
            shapes.sort_by_cached_key(|&shape| filler(shape, 1).is_none_or(|it| touches_stronger(&it, &edited)));
            let sizes = |&shape: &u64| (0..FILLER_SIZES).filter_map(move |size| filler(shape, size));
            let controls = shapes[..FILLER_SHAPES].iter().flat_map(sizes).collect();
            Draft { edited, controls }
        }
        (_, None) => Draft { edited: put_in(&suspect.tokens)?, controls: Vec::new() },
    };
    if draft.controls.is_empty() { Err(Obstacle::NoControl) } else { Ok(draft) }
}

/// The punctuation that a removal takes along with its token, which a model could count.
fn by_catch(edited: &Edited, original: &str) -> Vec<char> {
    let removed = edited.splices.iter().flat_map(|splice| original[splice.range.clone()].chars());
    let mut punctuation: Vec<char> = removed.filter(|character| "()[]{};,.".contains(*character)).collect();
    punctuation.sort_unstable();
    punctuation
}

/// Whether the edit adds the token or takes it out.
fn touches(edited: &Edited, original: &str, token: &Token) -> bool {
    edited
        .splices
        .iter()
        .any(|splice| token.stands_in(&splice.text) || token.stands_in(&original[splice.range.clone()]))
}

/// The control that changes the program's semicolons and blocks, and then its length, most nearly as the edit does.
pub(crate) fn closest(
    mut controls: Vec<Control>,
    edited: &Edited,
    original: &str,
    model: &dyn Model,
    ruler: &mut Ruler,
) -> Result<Control> {
    if controls.len() == 1 {
        return Ok(controls.swap_remove(0));
    }
    let wanted = Growth::of(edited, original, model, ruler)?;
    let mut distances = Vec::new();
    for control in &controls {
        let growth = Growth::of(&control.edited, original, model, ruler)?;
        // A model that does not count subwords may count characters or lexemes, and we cannot know which.
        let in_lexemes = if ruler.counts_subwords() { 0 } else { growth.lexemes.abs_diff(wanted.lexemes) };
        let in_marks: usize = growth.marks.iter().zip(wanted.marks).map(|(own, wanted)| own.abs_diff(wanted)).sum();
        distances.push((in_marks, growth.length.abs_diff(wanted.length) + 2 * in_lexemes));
    }
    let nearest = (0..controls.len()).min_by_key(|&place| distances[place]).context("a draft has a control")?;
    Ok(controls.swap_remove(nearest))
}

/// How much an edit adds to a program.
#[derive(Default)]
struct Growth {
    length: isize,
    /// Roughly: its words, and its other characters that are not whitespace.
    lexemes: isize,
    /// Semicolons, and blocks.
    marks: [isize; 2],
}

impl Growth {
    fn of(edited: &Edited, original: &str, model: &dyn Model, ruler: &mut Ruler) -> Result<Self> {
        let mut growth = Self::default();
        for splice in &edited.splices {
            for (text, sign) in [(splice.text.as_str(), 1), (&original[splice.range.clone()], -1)] {
                let words = text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty());
                let signs =
                    text.chars().filter(|&character| !is_word_character(character) && !character.is_whitespace());
                growth.length += sign * ruler.length(model, text)? as isize;
                for (count, mark) in growth.marks.iter_mut().zip([';', '{']) {
                    *count += sign * text.matches(mark).count() as isize;
                }
                growth.lexemes += sign * (words.count() + signs.count()) as isize;
            }
        }
        Ok(growth)
    }
}
