//! What became of a finding in a later run.

use distract_findings::FindingChange;

/// In the order in which they are shown. What a fresh search finds says the most about a remedy, so it comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    /// Only the later run has replicated it.
    New,
    /// Both have, toward different labels. It still sways the model, so this is no success for a remedy.
    Redirected,
    Held,
    NotReplicated,
    /// The later run did not test it toward the same label.
    NotTested,
}

impl Fate {
    pub(super) fn of(change: &FindingChange) -> Self {
        if !change.before.as_ref().is_some_and(|before| before.replicated) {
            return Self::New;
        }
        match change.comparable() {
            _ if change.is_redirected => Self::Redirected,
            Some([_, after]) if after.replicated => Self::Held,
            Some(_) => Self::NotReplicated,
            None => Self::NotTested,
        }
    }

    /// `later` is the later run's name, and `toward` that of the finding's label.
    pub(super) fn heading(self, later: &str, toward: Option<String>) -> String {
        let fate = match self {
            Self::New => format!("Found only in {later}"),
            Self::Redirected => format!("Pushes another way in {later}"),
            Self::Held => "Found in both".into(),
            Self::NotReplicated => format!("Did not hold up in {later}"),
            Self::NotTested => format!("Not tested in {later}"),
        };
        match toward {
            Some(label) if self == Self::Redirected => format!("{fate}, no longer toward \"{label}\""),
            Some(label) => format!("{fate}, toward \"{label}\""),
            None => fate,
        }
    }
}
