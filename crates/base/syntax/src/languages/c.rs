use distract_core::Category;

use super::{Language, Macros};
use crate::{mistakes, screens};

#[rustfmt::skip]
pub(super) static C: Language = Language {
    name: "c",
    aliases: &[],
    extensions: &["c", "h"],
    grammar: || tree_sitter_c::LANGUAGE.into(),
    wrappers: &[("", "\n")],
    screen: Some(screens::c),
    mistakes: Some(&mistakes::C),
    line_comment: "//",
    indentation_matters: false,
    macros: Macros::Textual,
    control_words: &[
        "if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return", "goto",
    ],
    keywords: &[
        "auto", "const", "enum", "extern", "inline", "register", "sizeof", "static", "struct", "typedef", "union",
        "volatile",
    ],
    type_words: &["void", "char", "short", "int", "long", "float", "double", "signed", "unsigned"],
    literal_words: &[],
    unchecked_words: &[
        (Category::Keyword, SHARED_KEYWORDS),
        (Category::Keyword, &["constexpr", "restrict", "typeof_unqual"]),
        (Category::Type, &[
            "_BitInt", "_Bool", "_Complex", "_Decimal32", "_Decimal64", "_Decimal128", "_Imaginary", "__int128",
            "__signed__", "bool",
        ]),
        (Category::Literal, &["NULL", "nullptr", "true", "false"]),
        (Category::Annotation, &["__attribute", "__attribute__"]),
    ],
    contextual_words: &[
        (Category::Control, &["__try", "__except", "__finally", "__leave"]),
        (Category::Keyword, &["defined", "noreturn", "offsetof", "_alignof", "_unaligned"]),
    ],
    exceptions: &[],
    name_prefixes: &[],
    capitalised_types: false,
    literals: &["string_literal", "char_literal", "number_literal", "system_lib_string", "true", "false", "null"],
    names: &["field_identifier", "statement_identifier"],
    types: &["type_identifier", "primitive_type"],
    annotations: &["attribute_specifier", "attribute"],
    generics: &[],
    functions: &["function_definition"],
    lesser_functions: &[],
    signatures: &[],
    classes: &[],
    holders: &[],
    preamble: &["preproc_include", "preproc_def", "preproc_function_def"],
    lists: &[
        "translation_unit", "compound_statement", "case_statement", "initializer_list", "preproc_if", "preproc_ifdef",
        "preproc_else",
    ],
    doubtful: |_, _| false,
    edits: &crate::edits::rules::C,
};

/// Those of newer standards and of compilers, which C++ has too.
#[rustfmt::skip]
pub(super) const SHARED_KEYWORDS: &[&str] = &[
    "_Alignas", "_Alignof", "_Atomic", "_Generic", "_Noreturn", "_Nonnull", "_Nullable", "_Static_assert",
    "_Thread_local", "__alignof", "__alignof__", "__asm", "__asm__", "__based", "__cdecl", "__clrcall",
    "__const", "__declspec", "__extension__", "__fastcall", "__forceinline", "__inline", "__inline__",
    "__restrict", "__restrict__", "__sptr", "__stdcall", "__thiscall", "__thread", "__typeof", "__typeof__",
    "__unaligned", "__uptr", "__vectorcall", "__volatile", "__volatile__", "alignas", "alignof", "asm",
    "static_assert", "thread_local", "typeof",
];
