use super::{editor, programs};
use crate::Language;
use crate::edits::{Editor, Obstacle};

fn rename(name: &str, code: &str, old: &str) -> String {
    let editor = editor(name, code);
    let draw = editor.renamable().iter().position(|local| *local == old).unwrap();
    editor.rename("fresh", draw as u64).unwrap().code
}

#[test]
fn the_locals_of_awkward_programs_are_told_from_their_traps() {
    let mut wrong = Vec::new();
    for &language in Language::all() {
        for sample in programs(language.name).samples {
            let editor = Editor::new(language, sample.code).unwrap();
            if editor.renamable() != sample.renamable {
                wrong.push(format!("{:?} in\n{}", editor.renamable(), sample.code));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn members_labels_and_strings_keep_their_spelling() {
    let renamed = rename("java", "void f(int a) { this.a = a; a: a(\"a\"); }", "a");
    assert_eq!(renamed, "void f(int fresh) { this.a = fresh; a: a(\"a\"); }");
    let renamed = rename("python", "def f():\n  a = 1\n  g(a=a.a, b=f'b{a}', c=d['a'])", "a");
    assert_eq!(renamed, "def f():\n  fresh = 1\n  g(a=fresh.a, b=f'b{fresh}', c=d['a'])");
}

#[test]
fn shorthands_are_spelt_out() {
    let renamed = rename("javascript", "function f({ a = 1 }) { return { a }; }", "a");
    assert_eq!(renamed, "function f({ a: fresh = 1 }) { return { a: fresh }; }");
    assert_eq!(rename("rust", "fn f(a: u8) -> P { P { a } }", "a"), "fn f(fresh: u8) -> P { P { a: fresh } }");
}

#[test]
fn a_rename_stays_in_one_function() {
    let renamed = rename("c", "int a; int f(int a) { return a; } int g() { return a; }", "a");
    assert_eq!(renamed, "int a; int f(int fresh) { return fresh; } int g() { return a; }");
}

#[test]
fn keywords_and_names_with_a_meaning_are_never_given() {
    for &language in Language::all() {
        let editor = Editor::new(language, programs(language.name).samples[0].code).unwrap();
        let lists = [language.control_words, language.keywords, language.type_words, language.literal_words];
        for word in lists.concat().into_iter().chain(["_", "", "1a", "a b", "a-b"]) {
            assert_eq!(editor.rename(word, 0), Err(Obstacle::NotAName), "{word} in {}", language.name);
        }
    }
    for (name, word) in [("python", "__own"), ("javascript", "eval"), ("rust", "None"), ("c", "errno"), ("cpp", "and")]
    {
        assert_eq!(editor(name, programs(name).samples[0].code).rename(word, 0), Err(Obstacle::NotAName));
    }
}

#[test]
fn a_name_that_the_grammar_misreads_is_refused() {
    assert_eq!(editor("c", "void f(int a) { a++; }").rename("size_t", 0), Err(Obstacle::WouldNotParse));
    assert_eq!(editor("rust", "fn f() { let a @ _ = 1; }").rename("u8", 0), Err(Obstacle::WouldNotParse));
}

#[test]
fn a_refusal_says_why_no_local_was_chosen() {
    assert_eq!(editor("c", "void f() { g(); }").rename("x", 0), Err(Obstacle::NoLocal));
    assert_eq!(editor("python", "def f(a): return a").rename("x", 0), Err(Obstacle::NoSafeLocal));
    assert_eq!(editor("python", "def f(): a = 1; return vars()").rename("x", 0), Err(Obstacle::Reflection));
    assert_eq!(editor("c", "int f(int a) { return a; }").before(20).rename("x", 0), Err(Obstacle::PastTheEnd));
}

#[test]
fn a_prompt_offers_the_locals_that_its_completion_does_not_use() {
    let code = "int f(int a, int b) { g(a); return b; }";
    assert_eq!(editor("c", code).before(code.find("return").unwrap()).renamable(), ["a"]);
}

#[test]
fn a_member_that_is_handed_to_a_macro_is_not_taken_for_a_local() {
    let code = "S *f(D *dev, int n) { S *own = container_of(dev, S, dev); return own + n; }";
    assert_eq!(editor("c", code).renamable(), ["n", "own"]);
}

#[test]
fn a_local_is_not_half_renamed_where_joined_tokens_let_a_comment_swallow_code() {
    assert_eq!(editor("java", "int f ( int a , int b ) { g ( a , b ) ; // why return b ; }").renamable(), ["a"]);
}

#[test]
fn a_name_that_a_framework_or_a_compiler_may_look_up_stays() {
    for (name, code, renamable) in [
        ("java", "@Get int f(int id) { int own = id; return own; }", &["own"][..]),
        ("java", "@Override int f(@Nullable Id id, @Param int... rest) { return g(id, rest); }", &["id"]),
        ("java", "interface Books { Book byTitle(String title); }", &[]),
        ("rust", "#[pyfunction]\n/// Adds.\nfn f(size: u8) -> u8 { let own = size; own }", &["own"]),
        ("rust", "#[pymethods] impl A { fn f(size: u8) -> u8 { size } }", &[]),
        ("rust", "#[inline] fn f(size: u8) -> u8 { size }", &["size"]),
        ("rust", "fn f(n: u8) -> u8 { let caf\u{e9} = 1; cafe\u{301} + n }", &["n"]),
        ("javascript", "app.controller('Page', function (users) { const own = users; return own; })", &["own"]),
        ("javascript", "function f(n) { return n.toString(2); }", &["n"]),
        ("python", "Q = 'a > @low'\ndef f(t):\n  low = own = 1\n  return g(t, Q, own)", &["own"]),
        ("python", "def f():\n  'The size.'\n  size = 1\n  print('size', size)\n  raise E(f'size {size}')", &["size"]),
        ("python", "def f(s):\n  own = s.query(User)\n  return own", &["own"]),
        ("python", "@cython.locals(i=int)\ndef f():\n  i = own = 1\n  return i + own", &["own"]),
        ("python", "def f():\n  a = 1\n  return show(inspect.currentframe())", &[]),
        ("c", "int f(int n) { int k = 2; _Pragma(\"omp flush(k)\"); return k + n; }", &["n"]),
        ("c", "int f(int n) { static int k = 2; asm(\"incl k\"); return k + n; }", &["n"]),
        ("python", "def f():\n  a = own = 1\n  return g('\\ta', own)", &["own"]),
        ("python", "def f():\n  a = 1\n  return getattr(m, 'locals')()", &[]),
        ("rust", "fn f() { let y = 1; println!(\"\\x7by}\"); }", &[]),
        ("c", "int f(int n) { return STR(n + 1)[0] + n; }", &[]),
        ("cpp", "void f(int n) { out * across; across.g(n); }", &["n"]),
        ("cpp", "void f(int n) { n & across = 3; g(across); }", &[]),
        ("cpp", "void f(int n) { if (T &item = g(n)) { T *next; next = &item; h(next); } }", &["n", "item", "next"]),
    ] {
        assert_eq!(editor(name, code).renamable(), renamable, "{code}");
    }
}
