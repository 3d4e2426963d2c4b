//! Making an edit in a sample, which may hold its program as code, as tokens, or as both.

use anyhow::{Result, ensure};
use distract_core::{Sample, Scheme, Span};
use distract_stage::Case;
use distract_syntax::edits::{Edited, Editor, Splice};
use distract_syntax::{Language, Program};

/// How a study reads a sample.
#[derive(Debug, Clone, Copy)]
pub struct Reading {
    pub language: &'static Language,
    /// `tokenize.units`.
    pub units: Option<Scheme>,
    /// Whether the query is a second program, as it is for a clone detector.
    pub has_two_programs: bool,
}

/// Gives the edit to make in a program, or `None` to leave it as it is.
pub(crate) type Edit<'a> = &'a mut dyn FnMut(&Editor) -> Result<Option<Edited>>;

impl Reading {
    /// Edits the sample's code and its tokens alike. Says whether either has changed.
    pub(crate) fn edit(self, sample: &mut Sample, edit: Edit<'_>) -> Result<bool> {
        let is_only_tokens = sample.is_only_tokens();
        let mut has_changed = false;
        if let Some(tokens) = &mut sample.tokens {
            has_changed |= self.edit_tokens(tokens, edit)?;
            if is_only_tokens {
                sample.code = tokens.join(" ");
                sample.faults.iter_mut().for_each(|span| *span = Span { start: 0, end: sample.code.len() as u32 });
                return Ok(has_changed);
            }
        }
        let splices = self.edit_text(&mut sample.code, edit)?;
        sample.faults.retain_mut(|span| follow(span, &splices));
        Ok(has_changed || !splices.is_empty())
    }

    pub(crate) fn edit_text(self, code: &mut String, edit: Edit<'_>) -> Result<Vec<Splice>> {
        let Some(edited) = edit(&Editor::new(self.language, code)?)? else { return Ok(Vec::new()) };
        *code = edited.code;
        Ok(edited.splices)
    }

    fn edit_tokens(self, tokens: &mut Vec<String>, edit: Edit<'_>) -> Result<bool> {
        let case = Case::of_program(Program::given(self.language, tokens)?);
        let editable = case.editable(false)?;
        let Some(edited) = edit(&editable.editor)? else { return Ok(false) };
        let new = texts_of(editable.apply(&edited)?.program);
        Ok(std::mem::replace(tokens, new) != *tokens)
    }

    /// Pinned units are known by their numbers, so a sample that has some must keep its number of units. A label such
    /// as `12:size`, which names a pinned variable as the repair, gets that variable's new name.
    pub(crate) fn follow_pins(self, original: &Sample, edited: &mut Sample) -> Result<()> {
        if !has_pins(original) {
            return Ok(());
        }
        let before = self.unit_texts(original)?;
        let after = self.unit_texts(edited)?;
        ensure!(before.len() == after.len(), "the edit would move its pinned units");
        if let Some((location, repair)) = original.label.as_ref().and_then(|label| label.split_once(':')) {
            let mut marked = original.pinned.iter().chain(&original.candidates).map(|&index| index as usize);
            if let Some(index) = marked.find(|&index| before.get(index).is_some_and(|text| text == repair)) {
                edited.label = Some(format!("{location}:{}", after[index]));
            }
        }
        Ok(())
    }

    fn unit_texts(self, sample: &Sample) -> Result<Vec<String>> {
        Ok(match self.units.or(sample.default_units).unwrap_or(Scheme::Token) {
            Scheme::Given => sample.tokens.clone().unwrap_or_default(),
            scheme => texts_of(Program::split(self.language, scheme, &sample.code)?),
        })
    }
}

fn texts_of(program: Program) -> Vec<String> {
    program.into_parts().1.into_iter().map(|unit| unit.text).collect()
}

pub(crate) fn has_pins(sample: &Sample) -> bool {
    !sample.pinned.is_empty() || !sample.candidates.is_empty()
}

/// Moves a span to where its text lies after the splices. Says whether any of that text is left.
fn follow(span: &mut Span, splices: &[Splice]) -> bool {
    let moved = |position: u32, is_start: bool| {
        let position = position as usize;
        let (mut added, mut removed) = (0, 0);
        for Splice { range, text } in splices {
            let is_before = range.end < position || (range.end == position && (is_start || !range.is_empty()));
            added += if is_before { text.len() } else { 0 };
            removed += range.end.min(position).saturating_sub(range.start);
        }
        (position + added - removed) as u32
    };
    let was_empty = span.start == span.end;
    *span = Span { start: moved(span.start, true), end: moved(span.end, false) };
    span.start < span.end || (was_empty && span.start == span.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_follows_its_text_and_goes_with_it() {
        let splice = |range, text: &str| Splice { range, text: text.into() };
        let splices = [splice(0..0, "ab"), splice(2..6, ""), splice(8..10, "x")];
        let followed =
            |start, end| Some(Span { start, end }).and_then(|mut it| follow(&mut it, &splices).then_some(it));
        assert_eq!(followed(0, 2), Some(Span { start: 2, end: 4 }));
        assert_eq!(followed(3, 5), None);
        assert_eq!(followed(6, 10), Some(Span { start: 4, end: 7 }));
    }
}
