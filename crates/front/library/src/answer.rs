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
        text.extend(background.iter().map(|background| format!("  {background}\n")));
    }
    for (invented, most) in [(false, FINDINGS_SHOWN), (true, FINDINGS_SHOWN / 2)] {
        let grid = answer.grid(invented, most);
        if !grid.is_empty() {
            text += &format!("\n{}", table(grid.rows, grid.first_number));
        }
        let left_off = found.replicated().filter(|finding| finding.invented == invented).count().saturating_sub(most);
        if left_off > 0 {
            text += &format!("   and {left_off} more, in intervene/findings\n");
        }
    }
    text.extend(answer.notes().iter().map(|note| format!(" {note}\n")));
    text
}
