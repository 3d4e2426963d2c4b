use distract_core::Category;

use super::{Language, Macros};

#[rustfmt::skip]
pub(super) static JAVASCRIPT: Language = Language {
    name: "javascript",
    aliases: &["js"],
    extensions: &["js", "mjs", "cjs", "jsx"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    wrappers: &[("", "\n"), ("class W {\n", "\n}")],
    screen: None,
    mistakes: None,
    line_comment: "//",
    indentation_matters: false,
    macros: Macros::None,
    control_words: &[
        "if", "else", "for", "while", "do", "switch", "case", "break", "continue", "return", "try", "catch", "finally",
        "throw",
    ],
    keywords: &[
        "class", "const", "debugger", "default", "delete", "export", "extends", "function", "import", "in",
        "instanceof", "new", "super", "this", "typeof", "var", "void", "with",
    ],
    type_words: &[],
    literal_words: &["true", "false", "null"],
    unchecked_words: &[
        (Category::Keyword, &["enum"]),
    ],
    contextual_words: &[
        (Category::Control, &["yield"]),
        (Category::Keyword, &[
            "as", "async", "await", "from", "get", "let", "meta", "of", "set", "static", "target", "using",
        ]),
    ],
    exceptions: &[("switch_default", "default", Category::Control)],
    name_prefixes: &["#"],
    capitalised_types: true,
    literals: &["string", "template_string", "number", "regex", "undefined", "jsx_text", "html_character_reference"],
    names: &[
        "property_identifier", "private_property_identifier", "statement_identifier",
    ],
    types: &[],
    annotations: &["decorator"],
    generics: &["jsx_opening_element", "jsx_closing_element", "jsx_self_closing_element"],
    functions: &[
        "function_declaration", "generator_function_declaration", "method_definition", "function_expression",
        "generator_function", "arrow_function",
    ],
    lesser_functions: &[],
    signatures: &[],
    classes: &["class_declaration", "class"],
    holders: &["expression_statement", "export_statement"],
    preamble: &["import_statement", "empty_statement", "decorator"],
    lists: &["program", "class_body", "statement_block", "switch_body"],
    doubtful: |_, _| false,
    edits: &crate::edits::rules::JAVASCRIPT,
};
