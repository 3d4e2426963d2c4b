//! The check that a candidate passes before the model sees it.

use distract_core::Gate;

use crate::Language;
use crate::functions::is_one_function;
use crate::parser::{Parsed, Wrapper};

/// A gate, set up for the candidates of one original: they are judged in the wrapper that it needed.
#[derive(Debug, Clone, Copy)]
pub struct Gatekeeper {
    language: &'static Language,
    gate: Gate,
    wrapper: Wrapper,
    /// Whether the checks that go beyond the grammar apply. They do not when the original itself fails them,
    /// as a C macro that takes `int` for an argument does.
    strict: bool,
}

impl Gatekeeper {
    /// `None` when the original itself fails the gate.
    pub fn new(language: &'static Language, gate: Gate, original: &str) -> Option<Self> {
        let keepers = |strict| language.wrappers.iter().map(move |&wrapper| Self { language, gate, wrapper, strict });
        keepers(true).chain(keepers(false)).find(|keeper| keeper.passes(original))
    }

    pub fn passes(&self, code: &str) -> bool {
        self.gate == Gate::None
            || Parsed::valid(self.language, self.wrapper, code, self.strict).is_some_and(|parsed| {
                (self.gate == Gate::Parses || is_one_function(self.language, &parsed))
                    && !(self.strict && is_doubtful(self.language, &parsed))
            })
    }
}

/// tree-sitter reads a reserved word as an identifier wherever the word itself cannot stand, as in `int if;`.
pub(crate) fn is_doubtful(language: &Language, parsed: &Parsed) -> bool {
    let mut doubtful = false;
    parsed.walk(|node, _| {
        doubtful |= match node.kind() {
            "identifier" | "type_identifier" => language.reserved(parsed.text_of(node)).is_some(),
            kind => language.doubtful.contains(&kind),
        };
        !doubtful
    });
    doubtful
}
