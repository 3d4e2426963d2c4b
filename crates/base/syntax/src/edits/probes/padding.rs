//! Probes that put functions in front. The control has the same text behind, so the two differ only in its place.

use super::layout::indent_step;
use super::phrases::Phrases;
use super::target::Target;
use super::terms::{Context, Probed};
use crate::edits::editor::Editor;
use crate::edits::outcome::{Edited, Obstacle, Splice};
use crate::edits::sites::line_break;
use crate::edits::words::{holds, indentation, lists, starts_line};
use crate::split::MAX_CODE_BYTES;

#[derive(Debug, Clone, Copy)]
pub(super) enum Padding {
    Helpers,
    Decoy,
    FullWindow,
}

/// Node kinds in which one function may stand beside another.
const HOLDERS: &str =
    "translation_unit declaration_list field_declaration_list class_body program source_file module block";

pub(super) fn add(editor: &Editor, kind: Padding, context: &Context<'_>) -> Result<Probed, Obstacle> {
    let Editor { language, source, .. } = editor;
    let phrases = Phrases::of(language);
    let (template, stem, least_count, least_bytes) = match kind {
        Padding::Helpers => (phrases.helper, "times", 3, 0),
        Padding::Decoy => (phrases.decoy, "pick", 1, 0),
        Padding::FullWindow => (phrases.helper, "times", 1, context.window_bytes.ok_or(Obstacle::NoWindow)?),
    };
    if least_bytes.saturating_add(source.len()) > MAX_CODE_BYTES {
        return Err(Obstacle::TooLarge);
    }
    if editor.end.is_some() {
        // A model that completes code would not see what is behind.
        return Err(Obstacle::NoControl);
    }
    let target = Target::of(editor)?;
    let head = target.head(editor);
    if !has_room(editor, &target, head) {
        return Err(Obstacle::NoPlace);
    }
    if !editor.is_read(head) {
        return Err(Obstacle::PastTheWindow);
    }

    let next_line = [line_break(source), indentation(source, head)].concat();
    let between = [line_break(source), &next_line].concat();
    let is_method = target.holder == Some("class_body");
    let template = template.strip_prefix("function ").filter(|_| is_method).unwrap_or(template);
    let template = template.replace('\t', indent_step(editor)).replace('\n', &next_line);
    let numbers = (2 + context.draw % 5..).map(|number| number.to_string());
    let mut functions = Vec::new();
    let mut bytes = 0;
    for number in numbers.filter(|number| !editor.holds_word(&format!("{stem}{number}"))) {
        let function = template.replace("@name", &format!("{stem}{number}")).replace("@N", &number);
        bytes += function.len();
        functions.push(function);
        if functions.len() >= least_count && bytes >= least_bytes {
            break;
        }
    }
    let text = functions.join(&between);
    let at = |position: usize, text| Edited::new(source, vec![Splice { range: position..position, text }], true);
    Probed::pair(at(head, text.clone() + &between), Ok(at(target.range.end, between + &text)))
}

fn has_room(editor: &Editor, target: &Target<'_>, head: usize) -> bool {
    let source = &editor.source;
    let Some(holder) = target.holder else {
        // What macros hide from the grammar may start earlier than it seems to.
        let before = source[..head].trim_end();
        return before.is_empty() || before.ends_with([';', '}']);
    };
    // A trait and its implementations must have the same functions.
    let is_closed = |header: &str| holds(header, "for") || holds(header, "trait");
    lists(HOLDERS, holder)
        && !editor.uses_reflection
        && !editor.parsed.has_error()
        && !target.class_header(editor).is_some_and(is_closed)
        && (starts_line(source, head) || !editor.language.indentation_matters)
        && (holder != "block" || editor.language.indentation_matters)
}
