//! Copies of a sample with the findings edited in, each beside a copy with a control.
//!
//! The controls teach a model that it is the edit which means nothing, and not just these few tokens.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use distract_core::{Sample, seeded_rank};
use distract_findings::interventions::Edit;
use distract_syntax::edits::{Editor, Form, Obstacle, Token};

use crate::draft::Reading;
use crate::findings::{Findings, token_of};

/// Draws of a control before a finding is given up in a sample, as when each name is in use there.
const CONTROL_ATTEMPTS: u64 = 8;
/// A dead statement that serves as a control has up to so many parts.
const FILLER_SIZES: u64 = 4;

pub struct Augmenter {
    lessons: Vec<Lesson>,
    seed: u64,
}

/// A finding, and how it is put into programs.
struct Lesson {
    token: Token,
    edit: Edit,
    controls: Vec<String>,
}

#[derive(Debug)]
pub struct EditedCopy {
    pub sample: Sample,
    pub edit: Edit,
    /// What was put in. `None` for a control that is a dead statement without the finding's token.
    pub token: Option<String>,
    pub is_control: bool,
}

impl Augmenter {
    pub fn new(findings: &Findings, seed: u64) -> Result<Self> {
        let controls = findings.controls()?;
        // A token that sways the model where programs hold it is taught by putting it into others.
        let put_in = |edit| if edit == Edit::Remove { Edit::Insert } else { edit };
        let distinct: BTreeSet<(Token, Edit)> =
            findings.replicated.iter().map(|finding| (token_of(finding), put_in(finding.edit))).collect();
        let lesson = |(token, edit): (Token, Edit)| Lesson {
            controls: controls.get(&token.text).into_iter().flatten().cloned().collect(),
            token,
            edit,
        };
        Ok(Self { lessons: distinct.into_iter().map(lesson).collect(), seed })
    }

    /// `pairs` copies with a finding, each followed by its control. The sample's id and the seed decide them all. An
    /// error says why the sample takes no finding.
    pub fn copies(&self, sample: &Sample, reading: Reading, pairs: usize) -> Result<Vec<EditedCopy>> {
        let lot = |purpose: String| seeded_rank(self.seed, &format!("{purpose} of {}", sample.sample_id));
        let mut order: Vec<&Lesson> = self.lessons.iter().collect();
        order.sort_by_cached_key(|lesson| lot(format!("{} {}", lesson.edit, lesson.token.text)));

        let mut copies = Vec::new();
        let mut first_obstacle = None;
        // The findings take turns, and one that does not fit this sample drops out.
        let mut turn = 0;
        while copies.len() < 2 * pairs && !order.is_empty() {
            turn %= order.len();
            match order[turn].pair(sample, reading, lot(format!("copy {}", copies.len()))) {
                Ok(pair) => {
                    copies.extend(pair);
                    turn += 1;
                }
                Err(obstacle) => {
                    first_obstacle.get_or_insert(obstacle);
                    order.remove(turn);
                }
            }
        }
        match first_obstacle {
            Some(obstacle) if copies.is_empty() => Err(obstacle),
            _ => Ok(copies),
        }
    }
}

impl Lesson {
    fn pair(&self, original: &Sample, reading: Reading, draw: u64) -> Result<[EditedCopy; 2]> {
        let copy = |token: Option<&Token>, is_control: bool| {
            let mut edit = |editor: &Editor| {
                Ok(Some(match (token, self.edit) {
                    (Some(token), Edit::Rename) => editor.rename(&token.text, draw)?,
                    (Some(token), _) => editor.insert(std::slice::from_ref(token))?,
                    (None, _) => editor.insert_filler(&self.token, draw, (draw % FILLER_SIZES) as usize)?,
                }))
            };
            let mut sample = original.clone();
            ensure!(reading.edit(&mut sample, &mut edit)?, Obstacle::NoPlace);
            reading.follow_pins(original, &mut sample)?;
            Ok(EditedCopy { sample, edit: self.edit, token: token.map(|token| token.text.clone()), is_control })
        };
        let with_finding = copy(Some(&self.token), false)?;
        let stand_in = |attempt: u64| {
            let lot = seeded_rank(draw, &attempt.to_string()).checked_rem(self.controls.len() as u64)?;
            let token = Token { text: self.controls[lot as usize].clone(), category: self.token.category };
            copy(Some(&token), true).ok()
        };
        // A name without controls of its own has only been removed, and gets a dead statement as a keyword does.
        let takes_filler = self.edit == Edit::Insert
            && (self.controls.is_empty() || self.token.form(reading.language) == Some(Form::Statement));
        let control = if takes_filler { copy(None, true).ok() } else { (0..CONTROL_ATTEMPTS).find_map(stand_in) };
        Ok([with_finding, control.context(Obstacle::NoControl)?])
    }
}
