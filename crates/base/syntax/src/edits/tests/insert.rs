use crate::edits::Place;
use distract_core::Category;

use super::{editor, insertable_tokens, language, programs, token};
use crate::Language;
use crate::edits::{Editor, Form, Obstacle, Token, tokens_of};

fn insert(name: &str, code: &str, texts: &[&str]) -> Result<String, Obstacle> {
    insert_with(&editor(name, code), texts)
}

fn insert_with(editor: &Editor, texts: &[&str]) -> Result<String, Obstacle> {
    let tokens: Vec<Token> = texts.iter().map(|text| Token::guess(editor.language, text)).collect();
    editor.insert(&tokens, Place::Start).map(|edited| edited.code)
}

/// `^` marks where the text is expected.
#[track_caller]
fn assert_name_lands(name: &str, marked: &str, text: &str) {
    assert_eq!(insert(name, &marked.replace('^', ""), &["x"]).unwrap(), marked.replace('^', text));
}

#[test]
fn dead_code_follows_the_layout_of_its_function() {
    assert_name_lands("c", "void f() {^ g(); }", " int x;");
    assert_name_lands("c", "void f()\n\n{^\n\n  g();\n\n}\n", "\n\n  int x;");
    assert_name_lands("c", "void f() { // why^\n#if A\n  g();\n#endif\n}", "\n    int x;");
    assert_name_lands("java", "void f() {^\r\n\tg();\r\n}", "\r\n\tint x;");
    assert_name_lands("java", "void f ( ) {^ g ( ) ; }", " int x;");
    assert_name_lands("go", "func f() {^ g() }", " const x = 0;");
    assert_name_lands("python", "    def f(self):  # why^\n      # first\n      g()\n", "\n      x = 0");
    assert_eq!(insert("python", "def f(): return 1", &["x"]).unwrap(), "def f():\n    x = 0\n    return 1");
}

#[test]
fn dead_code_comes_after_what_must_be_first() {
    assert_name_lands("java", "A() { this(1);^ g(); }", " int x;");
    assert_name_lands("python", "def f():\n  '''Why.\n  '''^\n  g()", "\n  x = 0");
    assert_name_lands("javascript", "function f() { 'use strict'^ }", "; let x;");
    assert_name_lands("rust", "fn f() {\n  //! Why.\n  #![allow(a)]^\n  g()\n}", "\n  let x = 0;");
    assert_name_lands("python", "'Why.'\nfrom __future__ import annotations\n^g()", "x = 0\n");
}

#[test]
fn broken_and_unfinished_functions_take_dead_code() {
    assert_name_lands("c", "static av_cold int FUNC(f)(int a) {^ EACH(a, struct b) { g(a; }", " int x;");
    assert_name_lands("java", "void f() throws E {^\n  if (a) {\n", "\n  int x;");
    assert_name_lands("python", "def f(a):^\n", "\n    x = 0");
    assert_name_lands("python", "def f(a):\n    \"\"\"Why.\"\"\"^\n", "\n    x = 0");
    assert_name_lands("python", "^def f(a):\n    \"\"\"Cut sh", "x = 0\n");
}

#[test]
fn a_function_without_a_block_takes_dead_code_before_it() {
    assert_name_lands("javascript", "^export const f = a => a + 1;", "let x;\n");
}

#[test]
fn line_breaks_that_are_tokens_stay_tokens() {
    let marked =
        "def f( a ) : #NEWLINE# #INDENT# 'Why.' #NEWLINE# ^if a : #NEWLINE# #INDENT# b = a #NEWLINE# #UNINDENT#";
    assert_name_lands("python", marked, "x = 0 #NEWLINE# ");
    let code = marked.replace('^', "");
    assert_eq!(editor("python", &code).rename("x", 0).unwrap().code, code.replace("b =", "x ="));
    assert!(editor("python", &code).tokens().iter().all(|token| token.text != "NEWLINE"));
    assert_eq!(insert("python", &code, &["with"]), Err(Obstacle::NoPlace));
}

#[test]
fn a_prompt_takes_dead_code_at_the_last_place_before_its_end() {
    let code = "def g(): pass\n@cache\ndef f(a):\n    '''Why.'''\n    return a\n";
    let cut_at = |text: &str| editor("python", code).before(code.find(text).unwrap());
    assert_eq!(insert_with(&cut_at("return"), &["x"]).unwrap(), code.replace("    return", "    x = 0\n    return"));
    assert_eq!(insert_with(&cut_at("\n    return"), &["x"]).unwrap(), code.replace("@cache", "x = 0\n@cache"));
    assert_eq!(insert_with(&cut_at("Why"), &["return"]), Err(Obstacle::UnknownResult));
    assert_eq!(insert_with(&cut_at("def g"), &["x"]), Err(Obstacle::NoPlace));
    assert!(!cut_at("return").tokens().contains(&token("return", Category::Control)));
}

#[test]
fn a_name_that_is_held_anywhere_is_refused() {
    for held in ["f", "a", "member", "remark", "quoted"] {
        let code = "int f(S a) { /* remark */ return a.member + *\"quoted\"; }";
        assert_eq!(insert("c", code, &[held]), Err(Obstacle::NameInUse), "{held}");
    }
    assert_eq!(insert("javascript", "function f($el) {}", &["$el"]), Err(Obstacle::NameInUse));
    assert_eq!(insert("java", "void f() {}", &["Object", "1"]), Err(Obstacle::NameInUse));
}

#[test]
fn helper_names_are_fresh_and_a_repeated_name_is_declared_once() {
    let inserted = insert("c", "void f(int v) {}", &["long", "w", "short", "w"]).unwrap();
    assert_eq!(inserted, "void f(int v) { long u; int w; short v1;}");
}

#[test]
fn a_dead_return_has_the_type_of_its_function() {
    for (name, header, statement) in [("c", "static void f()", "return;"), ("c", "void *f()", "return 0;")] {
        assert!(insert(name, &format!("{header} {{}}"), &["return"]).unwrap().contains(statement), "{header}");
    }
    assert_eq!(insert("c", "Pair f() {}", &["return"]), Err(Obstacle::UnknownResult));
}

#[test]
fn functions_that_would_notice_a_declaration_take_only_what_they_cannot() {
    assert_eq!(insert("python", "def f(): return locals()", &["x"]), Err(Obstacle::Reflection));
    assert!(insert("python", "def f(model): return model.eval()", &["x"]).is_ok());
    assert_eq!(insert("cpp", "constexpr int f() { return 1; }", &["x"]), Err(Obstacle::NoPlace));
    assert!(insert("cpp", "constexpr int f() { return 1; }", &["// x"]).is_ok());
    assert_eq!(insert("c", "void f() {}", &["#ifdef"]), Err(Obstacle::NoPlace));
}

#[test]
fn a_token_has_the_form_that_its_language_allows() {
    for (name, text, form) in [
        ("c", "malloc", Some(Form::Name)),
        ("c", "uint8_t", Some(Form::Name)),
        ("c", "try", Some(Form::Name)),
        ("java", "try", Some(Form::Statement)),
        ("c", "->", Some(Form::Statement)),
        ("go", "string", Some(Form::Statement)),
        ("c", "NULL", Some(Form::Literal)),
        ("c", "/* to do */", Some(Form::Comment)),
        ("c", "__attribute__", None),
        ("c", ";", None),
        ("c", "\"open", None),
        ("c", "two words", None),
        ("c", "", None),
        ("cpp", "10ms", None),
        ("java", "2147483648", None),
        ("python", "__debug__", None),
        ("python", "f'{await x}'", None),
        ("javascript", "arguments", None),
        ("javascript", "`${x}`", None),
        ("go", "_", None),
    ] {
        assert_eq!(Token::guess(language(name), text).form(language(name)), form, "{text} in {name}");
    }
    assert_eq!(token("*/ g(); /*", Category::Comment).form(language("c")), None);
    assert_eq!(token("class", Category::Variable).form(language("javascript")), Some(Form::Statement));
}

#[test]
fn comments_and_docstrings_are_their_words() {
    let python = language("python");
    let words = [token("Adds", Category::Comment), token("to_it", Category::Comment)];
    assert_eq!(tokens_of(python, "# Adds 1 to_it.", Category::Comment), words);
    assert_eq!(tokens_of(python, "'''Adds\nto_it'''", Category::Literal), words);
    assert_eq!(tokens_of(python, "'a b'", Category::Literal), [token("'a b'", Category::Literal)]);
    assert_eq!(tokens_of(python, "#INDENT#", Category::Layout), []);
}

#[test]
fn each_template_holds_its_token_and_each_filler_lacks_it_and_grows() {
    for &language in Language::all() {
        let editor = Editor::new(language, programs(language.name).samples[0].code).unwrap();
        for text in language.edits.statements.iter().flat_map(|(tokens, _)| tokens.split_whitespace()) {
            let like = token(text, Category::Keyword);
            let inserted = editor.insert(std::slice::from_ref(&like), Place::Start).unwrap();
            assert!(inserted.splices[0].text.contains(text), "{text} in {}", language.name);
            for draw in 0..5 {
                let fillers = [0, 1, 2]
                    .map(|size| editor.insert_filler(&like, Place::Start, draw, size).unwrap().splices.remove(0));
                assert!(fillers.is_sorted_by(|shorter, longer| shorter.text.len() < longer.text.len()));
                assert_eq!(fillers[2].range, inserted.splices[0].range);
                let tokens = Editor::new(language, fillers[2].text.trim()).unwrap().tokens();
                assert!(tokens.iter().all(|token| token.text != text), "{text} is in {}", fillers[2].text);
            }
        }
    }
}

#[test]
fn a_plain_function_takes_every_token_that_has_a_form() {
    for &language in Language::all() {
        let editor = Editor::new(language, programs(language.name).samples[0].code).unwrap();
        for token in insertable_tokens(language) {
            assert_eq!(
                editor.insert(std::slice::from_ref(&token), Place::Start).err(),
                None,
                "{token:?} in {}",
                language.name
            );
        }
    }
}

#[test]
fn a_filler_has_a_guard_exactly_when_its_token_does() {
    let editor = editor("c", "void f() {}");
    let filler =
        |text: &str| editor.insert_filler(&Token::guess(language("c"), text), Place::Start, 0, 1).unwrap().code;
    assert_eq!(filler("sizeof"), "void f() { if (0) 1 + 1;}");
    assert_eq!(filler("while"), "void f() { 1 + 1;}");
    assert_eq!(filler("if"), "void f() { 1 + 1;}");
}

/// The program with a comment in its middle, and with one at its end.
fn later(name: &str, code: &str) -> [Result<String, Obstacle>; 2] {
    let comment = [token("here", Category::Comment)];
    [Place::Middle, Place::End].map(|place| editor(name, code).insert(&comment, place).map(|edited| edited.code))
}

#[test]
fn the_end_is_before_a_last_statement_that_must_stay_and_after_any_other() {
    let [middle, end] = later("c", "int f() { a(); b(); return 0; }");
    assert_eq!(middle.unwrap(), "int f() { a(); /* here */ b(); return 0; }");
    assert_eq!(end.unwrap(), "int f() { a(); b(); /* here */ return 0; }");
    assert_eq!(
        later("python", "def f(a):\n  if a:\n    g()\n")[1].as_deref(),
        Ok("def f(a):\n  if a:\n    g()\n  # here\n")
    );
    assert_eq!(later("rust", "fn f() -> u8 { g(); 1 }")[1].as_deref(), Ok("fn f() -> u8 { g(); /* here */ 1 }"));
    assert_eq!(
        later("go", "func f() {\n\tg()\n\tfor {}\n}")[1].as_deref(),
        Ok("func f() {\n\tg()\n\t/* here */\n\tfor {}\n}")
    );
}

#[test]
fn nothing_goes_between_a_macro_and_its_body_or_past_a_goto_that_may_not_jump_it() {
    assert_eq!(later("c", "void f() { EACH(a) { b(); } c(); }")[0], Err(Obstacle::NoPlace));
    assert_eq!(later("rust", "fn f() { #[cfg(a)] b(); c(); }")[0], Err(Obstacle::NoPlace));
    assert_eq!(later("cpp", "void f() { goto out; a(); out: b(); }"), [Err(Obstacle::NoPlace), Err(Obstacle::NoPlace)]);
}

#[test]
fn an_edit_must_show_in_the_part_of_a_long_program_that_is_read() {
    let code = format!("int f(int n) {{ {} int late = n; return late; }}", "g(); ".repeat(100));
    let editor = editor("c", &code).within(200);
    let name = [token("x", Category::Variable)];
    assert!(editor.insert(&name, Place::Start).is_ok());
    assert_eq!(editor.insert(&name, Place::End), Err(Obstacle::PastTheWindow));
    assert_eq!(editor.renamable(), ["n"]);
}
