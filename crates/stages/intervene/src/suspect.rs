//! What is put on trial.

use distract_core::Category;
use distract_findings::interventions::Edit;
use distract_syntax::edits::Token;

/// One edit with one token, or with several that are inserted together.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Suspect {
    pub(crate) tokens: Vec<Token>,
    /// Whether a variable can have each of them for a name.
    pub(crate) is_name: bool,
    /// The dead statement that a keyword, operator or literal is inserted in.
    pub(crate) statement: Option<String>,
    /// Whether that statement is on trial as a whole, since no control differs from it in the token alone.
    pub(crate) is_statement: bool,
    pub(crate) edit: Edit,
    /// The label that it is thought to push to. `None` for open-ended labels, and until screening has chosen one.
    pub(crate) toward: Option<String>,
    /// The tokens that were stronger in screening. A control that added or removed one would pass its effect off as
    /// this suspect's.
    pub(crate) stronger: Vec<Token>,
}

impl Suspect {
    /// As the tables spell it.
    pub(crate) fn spelling(&self) -> String {
        if let Some(statement) = self.statement.as_ref().filter(|_| self.is_statement) {
            return statement.clone();
        }
        self.tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" + ")
    }

    /// `None` for several tokens, and for a whole statement.
    pub(crate) fn category(&self) -> Option<Category> {
        match self.tokens.as_slice() {
            [token] if !self.is_statement => Some(token.category),
            _ => None,
        }
    }
}
