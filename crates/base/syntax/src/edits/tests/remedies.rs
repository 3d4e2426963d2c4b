//! Neutralising and normalising. `compilers` and `data` check that these keep behaviour too.

use crate::edits::Place;
use distract_core::Category;

use super::{editor, language, normalising_steps, token};
use crate::Language;
use crate::edits::Token;

fn normalised(name: &str, code: &str) -> String {
    normalising_steps(language(name), code).pop().map_or(code.into(), |edited| edited.code)
}

#[test]
fn normalising_drops_comments_and_unused_locals_and_numbers_the_rest() {
    let code = "/* Sums. */\nint f(int n) {\n  int spare, total = n, other = 1; // two\n  char *note = \"x\";\n  \
        return total/**/+n;\n}";
    assert_eq!(normalised("c", code), "int f(int v1) {\n  int v2 = v1;\n  return v2 +v1;\n}");
    assert_eq!(normalised("c", "int f(void) { int*a, b = 2; return b; }"), "int f(void) { int v1 = 2; return v1; }");
}

#[test]
fn an_inserted_name_or_comment_leaves_no_trace_in_any_language() {
    for &language in Language::all() {
        let code = super::programs(language.name).samples[0].code;
        let tokens = [Token::guess(language, "intruder"), token("remark", Category::Comment)];
        let inserted = editor(language.name, code).insert(&tokens, Place::Start).unwrap().code;
        let words = |code: &str| normalised(language.name, code).split_whitespace().collect::<String>();
        assert_eq!(words(&inserted), words(code), "{}", language.name);
    }
}

#[test]
fn a_declaration_that_may_do_something_stays() {
    for (name, code) in [
        ("c", "void f(void) { int v1 = launch(); }"),
        ("c", "void f(int v1) { int v2[v1++]; }"),
        ("c", "void f(void) { int scratch; SWAP_ALL(); }"),
        ("c", "int f(void) { int depth = 8; return SHIFT; }"),
        ("cpp", "void f() { Lock v1; }"),
        ("java", "void f() { int v1 = 1 / 0; }"),
        ("python", "def f():\n    v1 = 0\n    v1 += 1\n"),
        ("python", "def f():\n    v1 = 0\n    'no docstring'\n"),
        ("python", "def f():\n    spare = 0\n    return locals()\n"),
        ("javascript", "function f() {\n g()\n let v1 = 0;\n (h)()\n}"),
        ("rust", "fn f() { #[cfg(any())] let v1 = 0; g(); }"),
    ] {
        assert_eq!(normalised(name, code), code);
    }
}

#[test]
fn a_constant_macro_does_not_protect_a_local_without_a_value() {
    assert_eq!(normalised("c", "int f(void) { int spare; return EINVAL; }"), "int f(void) { return EINVAL; }");
}

#[test]
fn a_name_in_capitals_does_not_protect_itself() {
    assert_eq!(normalised("c", "int f(int EXCP_INVAL) { return 0; }"), "int f(int v1) { return 0; }");
}

#[test]
fn what_is_left_still_means_the_same() {
    assert_eq!(normalised("python", "def f():\n    a = 0\n    b = 1 # c\n"), "def f():\n    pass\n");
    assert_eq!(normalised("python", "def f(n): a = 0; return n"), "def f(n): return n");
    assert_eq!(normalised("javascript", "function f() { return /* a\nb */ 1 }"), "function f() { return \n 1 }");
    assert_eq!(normalised("go", "//go:noinline\nfunc f() {} // a\n"), "//go:noinline\nfunc f() {}\n");
    assert_eq!(normalised("c", "int f(int a) { return a + v1; }"), "int f(int v2) { return v2 + v1; }");
    assert_eq!(normalised("c", "int f(int v2, int v1) { return v1; }"), "int f(int v1, int v2) { return v2; }");
    let joined = "void f ( ) { // start g ( ) ; }";
    assert_eq!(normalised("java", joined), joined);
}

#[test]
fn neutralising_respells_locals_and_remarks_and_names_what_it_cannot() {
    let tokens = [("errp", Category::Variable), ("Error", Category::Type), ("v", Category::Variable)];
    let mut tokens = tokens.map(|(text, category)| token(text, category)).to_vec();
    tokens.push(token("hack", Category::Comment));
    let found = editor("c", "int f(Error *errp) { /* a hack on errp */ return errp->hack; }").neutralise(&tokens);
    assert_eq!(found.edited.code, "int f(Error *w) { /* a u on errp */ return w->hack; }");
    assert_eq!(found.left, ["Error"]);

    let public = editor("python", "def f(errp): return errp").neutralise(&tokens);
    assert!(public.edited.splices.is_empty() && public.left == ["errp"]);
}

#[test]
fn a_comment_that_a_compiler_or_a_library_reads_stays() {
    for (name, code) in [
        ("c", "#define A 1 // and \\\nint g;\n"),
        ("c", "#define A \"a\\\r\n//b/*\"\r\n"),
        ("go", "package p\n// int twice(int n);\nimport \"C\"\n"),
        ("go", "func ExampleF() {\n\tF()\n\t// Output:\n\t// 7\n}"),
        ("javascript", "/** @jsx h */\nfunction f() { return <a/>; }"),
        ("python", "#coding=latin-1\ndef f(): pass\n"),
        ("rust", "#[derive(Parser)]\nstruct A {\n    /// The help text.\n    size: u8,\n}"),
    ] {
        assert_eq!(normalised(name, code), code);
    }
    assert_eq!(normalised("rust", "/// Does nothing.\npub fn f() {}"), "pub fn f() {}");
}
