//! The edits that the worst case draws on, and how much each is expected to lower a label's probability.

use distract_findings::audit::ProbeResult;
use distract_findings::interventions::{Finding, Interventions};
use distract_syntax::edits::{Edit, Edited, Editor};
use distract_trials::Member;

use crate::probing::{Placed, Prober};

/// A renaming chooses among so many of a program's variables.
const MOST_VARIABLES: u64 = 16;
/// No two variables can have one name, so a finding's name goes to this many more with a number after it.
const NUMBERED_NAMES: usize = 2;
/// The share of its finding's shift that such a name is expected to have.
const SHARE_IF_NUMBERED: f64 = 0.5;

enum Source<'a> {
    Probe(&'a Placed<'a>),
    /// A finding, perhaps with another edit or another name than it was tested with.
    Finding(Box<Finding>),
}

pub(crate) struct Move<'a> {
    source: Source<'a>,
    /// How far it is thought to move a program toward each label, or away from its own where that is `None`.
    shifts: Vec<(Option<String>, f64)>,
    /// Whether it only repeats another move, and so is worth trying only on top of that.
    pub(crate) is_repeat: bool,
}

pub(crate) struct Moves<'a> {
    prober: &'a Prober,
    all: Vec<Move<'a>>,
    /// What the findings' edits call a variable. Such a one is not renamed again.
    names: Vec<String>,
}

impl<'a> Moves<'a> {
    pub(crate) fn new(
        prober: &'a Prober,
        placed: &'a [Placed<'a>],
        results: &[ProbeResult],
        found: &Interventions,
    ) -> Self {
        let mut all = Vec::new();
        for placed in placed {
            let is_own = |row: &&ProbeResult| row.probe == placed.probe.name && row.place == placed.place;
            // One that moves only a few programs may have moved none of those in the search.
            let held = results.iter().find(is_own).filter(|row| row.replicated);
            let held = held.and_then(|row| Some((row.toward.clone(), row.own_shift?)));
            let shifts = placed.own_shifts.iter().cloned().chain(held).collect();
            all.push(Move { source: Source::Probe(placed), shifts, is_repeat: false });
        }
        let mut findings: Vec<(Finding, f64)> = Vec::new();
        let is_name = |it: &&Finding| it.is_name == Some(true) && it.tokens.len() <= 1 && !it.edit.takes_out();
        findings.extend(found.replicated().map(|finding| (finding.clone(), 1.0)));
        for name in found.replicated().filter(is_name) {
            findings.extend([Edit::RENAME, Edit::INSERT].map(|edit| (Finding { edit, ..name.clone() }, 1.0)));
            for number in 2..2 + NUMBERED_NAMES {
                let token = format!("{}_{number}", name.token);
                let numbered = Finding { edit: Edit::RENAME, tokens: vec![token.clone()], token, ..name.clone() };
                findings.push((numbered, SHARE_IF_NUMBERED));
            }
        }
        let mut names = Vec::new();
        for (place, (finding, share)) in findings.iter().enumerate() {
            if findings[..place].iter().all(|(other, _)| (other.edit, &other.token) != (finding.edit, &finding.token)) {
                names.extend(is_name(&finding).then(|| finding.token.clone()));
                let shifts = vec![(finding.toward.clone(), share * finding.own_shift.unwrap_or(finding.shift))];
                all.push(Move { source: Source::Finding(finding.clone().into()), shifts, is_repeat: *share < 1.0 });
            }
        }
        Self { prober, all, names }
    }

    /// Those that may lower the probability of this label, with the fall that is expected, the largest first.
    pub(crate) fn against(&self, label: &str) -> Vec<(&Move<'a>, f64)> {
        let mut ranked: Vec<_> = self.all.iter().filter_map(|it| Some((it, it.expected_fall(label)?))).collect();
        ranked.sort_by(|left, right| right.1.total_cmp(&left.1));
        ranked
    }

    /// `None` unless it can be made, changes something and keeps behaviour.
    pub(crate) fn make(&self, chosen: &Move<'_>, member: &Member, editor: &Editor, code: &str) -> Option<Edited> {
        let is_usable = |edited: &Edited| edited.keeps_behaviour && edited.code != code;
        let finding = match &chosen.source {
            Source::Probe(placed) => {
                return Some(self.prober.make(placed, member, editor).ok()?.edited).filter(is_usable);
            }
            Source::Finding(finding) => finding,
        };
        let (tokens, edit) = (finding.edited_tokens(member.language), finding.edit);
        let undoes_another = |edited: &Edited| {
            edited.splices.iter().any(|splice| self.names.iter().any(|name| *name == code[splice.range.clone()]))
        };
        // Where the edit has a choice of variables, the one that the model meets most often does most.
        let draws = if edit.has_place() || edit.takes_out() { 1 } else { MOST_VARIABLES };
        let made = (0..draws)
            .rev()
            .filter_map(|draw| edit.make(editor, &tokens, finding.place.unwrap_or_default(), draw).ok());
        let is_seen = |start: usize| !member.is_long || start < member.characters;
        made.filter(|edited| is_usable(edited) && (draws == 1 || !undoes_another(edited)))
            .max_by_key(|edited| edited.splices.iter().filter(|splice| is_seen(splice.range.start)).count())
    }
}

impl Move<'_> {
    fn expected_fall(&self, label: &str) -> Option<f64> {
        let takes_out = matches!(&self.source, Source::Finding(finding) if finding.edit.takes_out());
        let lowers = |toward: &Option<String>| toward.as_ref().is_none_or(|toward| (toward == label) == takes_out);
        self.shifts.iter().filter(|(toward, _)| lowers(toward)).map(|&(_, shift)| shift).reduce(f64::max)
    }

    pub(crate) fn words(&self) -> String {
        match &self.source {
            Source::Probe(Placed { probe, place: Some(place), .. }) => format!("{} ({place})", probe.name),
            Source::Probe(placed) => placed.probe.name.to_string(),
            Source::Finding(finding) => format!("{} ({})", finding.token, finding.wording().brief),
        }
    }
}
