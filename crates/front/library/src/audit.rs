//! The audit's scorecard, as text.

use std::collections::BTreeMap;

use distract_findings::audit::Audit;
use distract_present::AuditAnswer;

use crate::text::table;

pub(crate) fn text(audit: &Audit, label_names: &BTreeMap<String, String>) -> String {
    let answer = AuditAnswer::new(audit, label_names);
    let mut text = format!("Audit: {}.\n", answer.headline());
    for grid in answer.scorecard() {
        text += &format!("\n{}", table(grid.rows, grid.first_number));
    }
    text.extend(answer.notes().iter().map(|note| format!(" {note}\n")));
    text
}
