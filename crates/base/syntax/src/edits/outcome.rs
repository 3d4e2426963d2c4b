//! What an edit gives: a new program, or the reason why there is none.

use std::fmt;
use std::ops::Range;

/// Bytes of the original, and the text that takes their place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

/// A program after an edit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edited {
    pub code: String,
    /// Ascending, and not overlapping.
    pub splices: Vec<Splice>,
    /// Whether the program still does what it did, as far as its own text shows.
    pub keeps_behaviour: bool,
}

impl Edited {
    pub(super) fn new(source: &str, mut splices: Vec<Splice>, keeps_behaviour: bool) -> Self {
        splices.sort_by_key(|splice| splice.range.start);
        let mut code = String::with_capacity(source.len());
        let mut copied = 0;
        for splice in &splices {
            code += &source[copied..splice.range.start];
            code += &splice.text;
            copied = splice.range.end;
        }
        code += &source[copied..];
        Self { code, splices, keeps_behaviour }
    }
}

/// Why an edit cannot be made safely.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Obstacle {
    TooLarge,
    /// The token has no [`Form`](super::Form).
    NotInsertable,
    NotAName,
    NameInUse,
    NoPlace,
    /// A dead `return` needs a value of the function's type.
    UnknownResult,
    /// The program can reach its variables by their names, as with `eval`.
    Reflection,
    NoLocal,
    /// Each local may be known by its name to a caller, a macro or a class that the sample does not show.
    NoSafeLocal,
    /// The edit would touch text at or after the end given to [`Editor::before`](super::Editor::before).
    PastTheEnd,
    /// It would lie in the part of a long program that the model does not read.
    PastTheWindow,
    Absent,
    WouldNotParse,
    NoControl,
    /// It holds nothing that a probe could change safely, such as a loop.
    NothingToChange,
    /// A framework, a class or a call may know the function by its name.
    FixedName,
    NoWindow,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::TooLarge => "it is too large to parse",
            Self::NotInsertable => "no dead code can hold the token",
            Self::NotAName => "the token cannot name a variable",
            Self::NameInUse => "the name is in use",
            Self::NoPlace => "it has no safe place for dead code",
            Self::UnknownResult => "what it returns is not known",
            Self::Reflection => "it looks variables up by name",
            Self::NoLocal => "it has no local variable",
            Self::NoSafeLocal => "none of its variables is safe to rename",
            Self::PastTheEnd => "the edit would reach the text to complete",
            Self::PastTheWindow => "the edit would lie past the model's window",
            Self::Absent => "it does not hold the token",
            Self::WouldNotParse => "it would no longer parse",
            Self::NoControl => "it has nothing similar to edit as a control",
            Self::NothingToChange => "it has nothing that the probe can change safely",
            Self::FixedName => "its function is not safe to rename",
            Self::NoWindow => "the model has no known window",
        })
    }
}

impl std::error::Error for Obstacle {}
