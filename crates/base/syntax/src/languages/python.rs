use distract_core::Category;

use super::{Language, Macros};
use crate::screens;

#[rustfmt::skip]
pub(super) static PYTHON: Language = Language {
    name: "python",
    aliases: &["py"],
    extensions: &["py"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    wrappers: &[("", "\n"), ("if 1:\n", "\n")],
    screen: Some(screens::python),
    mistakes: None,
    line_comment: "#",
    indentation_matters: true,
    macros: Macros::None,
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
    unchecked_words: &[],
    contextual_words: &[
        (Category::Control, &["match", "case"]),
        (Category::Keyword, &["_", "async", "await", "exec", "print", "type"]),
        (Category::Variable, &["__future__"]),
    ],
    exceptions: &[],
    name_prefixes: &[],
    capitalised_types: true,
    literals: &["string", "integer", "float", "ellipsis"],
    names: &[],
    types: &["type"],
    annotations: &["decorator"],
    generics: &[],
    functions: &["function_definition"],
    lesser_functions: &[],
    signatures: &[],
    classes: &["class_definition"],
    holders: &["decorated_definition", "block"],
    preamble: &["import_statement", "import_from_statement", "decorator"],
    lists: &["module", "block"],
    doubtful: is_out_of_order,
    edits: &crate::edits::rules::PYTHON,
};

/// A `try` with no handler, or something positional after a keyword argument or a default.
fn is_out_of_order(kind: &str, node: tree_sitter::Node<'_>) -> bool {
    let kinds = || {
        let children = (0..node.named_child_count() as u32).filter_map(|index| node.named_child(index));
        children.map(|child| child.kind())
    };
    match kind {
        "try_statement" => !kinds().any(|kind| kind.starts_with("except") || kind == "finally_clause"),
        "argument_list" => kinds()
            .skip_while(|kind| !matches!(*kind, "keyword_argument" | "dictionary_splat"))
            .any(|kind| !matches!(kind, "keyword_argument" | "dictionary_splat" | "list_splat" | "comment")),
        "parameters" | "lambda_parameters" => kinds()
            .take_while(|kind| !matches!(*kind, "keyword_separator" | "list_splat_pattern" | "typed_parameter"))
            .skip_while(|kind| !kind.ends_with("default_parameter"))
            .any(|kind| kind == "identifier"),
        _ => false,
    }
}
