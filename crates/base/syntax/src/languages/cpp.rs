use distract_core::Category;

use super::c::SHARED_KEYWORDS;
use super::{Language, Macros};

#[rustfmt::skip]
pub(super) static CPP: Language = Language {
    name: "cpp",
    aliases: &["c++", "cxx"],
    extensions: &["cc", "cpp", "cxx", "hh", "hpp", "hxx", "h"],
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
    wrappers: &[("", "\n"), ("class W {\n", "\n};")],
    screen: None,
    mistakes: None,
    line_comment: "//",
    indentation_matters: false,
    macros: Macros::Textual,
    control_words: &[
        "if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return", "goto", "try",
        "catch", "throw", "co_return", "co_await", "co_yield",
    ],
    keywords: &[
        "auto", "const", "enum", "extern", "inline", "register", "sizeof", "static", "struct", "typedef", "union",
        "volatile", "class", "constexpr", "decltype", "delete", "explicit", "friend", "mutable", "namespace", "new",
        "noexcept", "operator", "private", "protected", "public", "template", "this", "typename", "using", "virtual",
    ],
    type_words: &["void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "bool"],
    literal_words: &["true", "false", "nullptr"],
    unchecked_words: &[
        (Category::Keyword, SHARED_KEYWORDS),
        (Category::Keyword, &[
            "and", "and_eq", "bitand", "bitor", "compl", "const_cast", "consteval", "constinit", "dynamic_cast",
            "export", "not", "not_eq", "or", "or_eq", "reinterpret_cast", "static_cast", "typeid", "xor", "xor_eq",
        ]),
        (Category::Type, &[
            "_Bool", "_Complex", "__int128", "char8_t", "char16_t", "char32_t", "wchar_t",
        ]),
        (Category::Literal, &["NULL"]),
        (Category::Annotation, &["__attribute", "__attribute__"]),
    ],
    contextual_words: &[
        (Category::Control, &["__try", "__except", "__finally", "__leave"]),
        (Category::Keyword, &[
            "concept", "defined", "final", "noreturn", "offsetof", "override", "requires", "restrict", "_alignof",
            "_unaligned",
        ]),
    ],
    exceptions: &[("default_method_clause", "default", Category::Keyword)],
    name_prefixes: &[],
    capitalised_types: false,
    literals: &[
        "string_literal", "char_literal", "number_literal", "system_lib_string", "true", "false", "null",
        "raw_string_literal", "user_defined_literal",
    ],
    names: &["statement_identifier"],
    types: &["type_identifier", "primitive_type", "namespace_identifier"],
    annotations: &["attribute_specifier", "attribute"],
    generics: &["template_argument_list", "template_parameter_list"],
    functions: &["function_definition"],
    lesser_functions: &[],
    signatures: &[],
    classes: &[],
    holders: &["template_declaration", "friend_declaration"],
    preamble: &[
        "preproc_include", "preproc_def", "preproc_function_def", "using_declaration", "template_parameter_list",
        "requires_clause",
    ],
    lists: &[
        "translation_unit", "declaration_list", "field_declaration_list", "compound_statement", "case_statement",
        "initializer_list", "preproc_if", "preproc_ifdef", "preproc_else",
    ],
    doubtful: |_, _| false,
    edits: &crate::edits::rules::CPP,
};
