//! The tokens that sway the model, as text.

use std::collections::BTreeMap;

use distract_findings::interventions::Interventions;
use distract_present::{Answer, Statement};

use crate::text::table;

/// How many findings a summary lists.
pub const FINDINGS_SHOWN: usize = 10;

pub(crate) fn text(found: &Interventions, label_names: &BTreeMap<String, String>) -> String {
    let answer = Answer::new(found, label_names);
    let mut text = String::from("\n");
    for Statement { claim, background } in answer.statements() {
        text += &format!("{claim}\n");
        text.extend(background.map(|background| format!("  {background}\n")));
    }
    let grid = answer.grid(FINDINGS_SHOWN);
    if !grid.is_empty() {
        text += &format!("\n{}", table(grid.rows, grid.first_number));
    }
    let left_off = found.replicated().count().saturating_sub(FINDINGS_SHOWN);
    if left_off > 0 {
        text += &format!("   and {left_off} more, in intervene/findings\n");
    }
    text.extend(answer.notes().iter().map(|note| format!(" {note}\n")));
    text
}
