use super::Language;
use crate::screens;

#[rustfmt::skip]
pub(super) static PYTHON: Language = Language {
    name: "python",
    aliases: &["py"],
    extensions: &["py"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    wrappers: &[("", "\n"), ("if 1:\n", "\n")],
    screen: Some(screens::python),
    reparses: false,
    line_comment: "#",
    indentation_matters: true,
    control_words: &[
        "if", "elif", "else", "for", "while", "break", "continue", "return", "try", "except", "finally", "raise",
        "with", "yield",
    ],
    keywords: &[
        "and", "as", "assert", "class", "def", "del", "from", "global", "import", "in", "is", "lambda", "nonlocal",
        "not", "or", "pass",
    ],
    type_words: &[],
    literal_words: &["True", "False", "None"],
    capitalised_types: true,
    literals: &["string", "integer", "float", "ellipsis"],
    types: &["type"],
    annotations: &["decorator"],
    generics: &[],
    functions: &["function_definition"],
    classes: &["class_definition"],
    holders: &["decorated_definition", "block"],
    preamble: &["import_statement", "import_from_statement"],
    doubtful: &[],
};
