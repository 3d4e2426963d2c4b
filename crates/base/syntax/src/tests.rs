use distract_core::{Category, Gate, Scheme, UnitIndex};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::parser::Parsed;
use crate::{Gatekeeper, Language, Program};

const SAMPLES: [(&str, &str); 7] = [
    (
        "java",
        "@Override\r\npublic <T> int naïve(List<List<T>> xs,int...n) { // why\r\n  int a=-1+ +n[0]/*x*/-2; String s=\"a b\"+\"\"+'c';\r\n  if(a>>2<=1.e3){return xs.size()*a/2;}else throw new E(a?1:2);\r\n}\r\n",
    ),
    (
        "c",
        "#include <a.h>\n#define N (1+ \\\n 2)\nstatic int f(char*p,int n){ // why\n\n  int a=*p/ *p+0xE; a-=n-- - -1; end: return p->x&&L\"s\"[0]; }",
    ),
    (
        "python",
        "@cache(2)\ndef f(a,b=1):\n    # why\n    if a<b:\n        return f\"{a}\"+''+r'x'\n    c=a**-b//2+ \\\n      1.5\n    return [c,\n      a.real]\n",
    ),
    ("cpp", "template<class T> T& A::f(std::vector<T>& v) const { // why\n  auto s=R\"(a\")\"; return v[a[0]]->x; }"),
    ("javascript", "async function f(a,...b){ // why\n  const r=/a[/]/g,s=`x${a}`; return a?.b??(c=>c+1.5)(r); }"),
    (
        "go",
        "func (s *S) F(a int) (int,error) { // why\n\tb:=<-s.c\n\tif a&^b>0 { return 'x',nil }\n\treturn len(`a`),nil\n}",
    ),
    (
        "rust",
        "#[inline]\npub fn f<'a>(s:&'a str)->usize { // why\n  let n=s.len()as u8; println!(\"{n}\"); (1..=2).sum::<usize>() }",
    ),
];

fn language(name: &str) -> &'static Language {
    Language::named(name).unwrap()
}

fn tokens(name: &str, code: &str) -> Program {
    Program::split(language(name), Scheme::Token, code).unwrap()
}

fn given(name: &str, tokens: &[&str]) -> Program {
    Program::given(language(name), &tokens.iter().map(|&token| token.into()).collect::<Vec<_>>()).unwrap()
}

/// The program without the first unit of each of these texts.
fn without(program: &Program, removed: &[&str]) -> String {
    let mut kept = program.all();
    for text in removed {
        kept.remove(program.texts(&kept).iter().position(|unit| unit == text).unwrap());
    }
    program.render(&kept)
}

fn assert_categories(program: &Program, expected: &[(&str, Category)]) {
    for (text, category) in expected {
        let unit = program.units().iter().find(|unit| unit.text == *text).unwrap_or_else(|| panic!("no unit {text}"));
        assert_eq!(unit.category, *category, "{text}");
    }
}

fn subset(program: &Program, mask: &[bool]) -> Vec<UnitIndex> {
    program.all().into_iter().filter(|&index| mask[index as usize % mask.len()]).collect()
}

#[test]
fn java_has_every_category() {
    use Category::*;
    let code = "@Test(timeout = 5) public List<Foo> run(int n) { /* a */ if (n == 0) return Arrays.asList(\"a b\", null); xs.map(this::go); }";
    #[rustfmt::skip]
    assert_categories(&tokens("java", code), &[
        ("@", Annotation), ("Test", Annotation), ("timeout", Variable), ("public", Keyword), ("List", Type),
        ("<", Punctuation), ("run", Method), ("int", Type), ("n", Variable), ("/* a */", Comment), ("if", Control),
        ("==", Operator), ("0", Literal), ("Arrays", Type), (".", Punctuation), ("asList", Method),
        ("\"a b\"", Literal), ("null", Literal), ("go", Method),
    ]);
    let letters = Program::split(language("java"), Scheme::Letters, code).unwrap();
    assert_categories(&letters, &[(" ", Layout), ("asList", Method), ("b", Literal), ("=", Operator)]);
}

#[test]
fn the_other_languages_have_categories() {
    use Category::*;
    let expected: [&[(&str, Category)]; 6] = [
        &[("#include", Keyword), ("<a.h>", Literal), ("2", Literal), ("char", Type), ("f", Method), ("->", Operator)],
        &[
            ("cache", Annotation),
            ("def", Keyword),
            ("f", Method),
            ("# why", Comment),
            ("//", Operator),
            ("r'x'", Literal),
        ],
        &[("T", Type), ("f", Method), ("R\"(a\")\"", Literal), ("v", Variable), ("<", Punctuation)],
        &[("async", Keyword), ("f", Method), ("/a[/]/g", Literal), ("`x${a}`", Literal), ("=>", Operator)],
        &[("func", Keyword), ("F", Method), ("error", Type), (":=", Operator), ("nil", Literal), ("len", Method)],
        &[("inline", Annotation), ("f", Method), ("'a", Type), ("println", Method), ("u8", Type), ("// why", Comment)],
    ];
    for ((name, code), expected) in SAMPLES[1..].iter().zip(expected) {
        assert_categories(&tokens(name, code), expected);
    }
}

#[test]
fn given_tokens_have_categories_and_the_gate_sees_their_layout() {
    use Category::*;
    let python = given(
        "python",
        &["#NEWLINE#", "def f(", "x", ")", ":", "#NEWLINE#", "#INDENT#", "return", "x", "is not", "'#'"],
    );
    assert_categories(
        &python,
        &[("#INDENT#", Layout), ("def f(", Method), ("x", Variable), ("is not", Keyword), ("'#'", Literal)],
    );
    assert_eq!(python.render_for_parser(&python.all()), "\ndef f( x ) :\n return x is not '#'");

    let java = given("java", &["void", "f", "(", ")", "{", "// why", "g", "(", ")", ";", "}"]);
    assert_eq!(java.render(&java.all()), "void f ( ) { // why g ( ) ; }");
    assert_categories(&java, &[("// why", Comment), ("g", Method)]);
    assert!(Gatekeeper::new(java.language(), Gate::Function, &java.render_for_parser(&java.all())).is_some());
}

#[test]
fn a_macros_body_splits_into_lexemes() {
    let program = tokens("c", "#define M a->b >= 1.5e-3\n");
    assert_eq!(program.texts(&program.all()), ["#define", "M", "a", "->", "b", ">=", "1.5e-3"]);
}

#[test]
fn a_string_or_a_remark_in_a_macro_starts_no_comment() {
    for name in ["c", "cpp"] {
        for body in ["\"logs/*.txt\"", "'/*'", "1 // a/*b", "1 // http://host/", "R\"(\"/*)\""] {
            let program = tokens(name, &format!("#define A {body}\nint f() {{ return g(); /* done */ }}"));
            let last = body.strip_prefix("1 ").unwrap_or(body);
            let category = if last == body { Category::Literal } else { Category::Comment };
            assert_categories(
                &program,
                &[(last, category), ("g", Category::Method), ("/* done */", Category::Comment)],
            );
        }
    }
}

#[test]
fn removal_adds_a_space_only_where_units_would_fuse() {
    assert_eq!(without(&tokens("java", "int x=a+b;"), &["+"]), "int x=a b;");
    assert_eq!(without(&tokens("java", "int x=a+b+c;"), &["b"]), "int x=a+ +c;");
    assert_eq!(without(&tokens("java", "int x=a.b.c(d);"), &[".", "b", "d"]), "int x=a.c();");
}

#[test]
fn the_whitespace_at_the_ends_stays_when_the_outer_units_go() {
    assert_eq!(without(&tokens("java", "  a b c\n"), &["a", "c"]), "  b\n");
    assert_eq!(without(&tokens("python", "a = 1\nb\n    "), &["b"]), "a = 1\n    ");
}

#[test]
fn removal_keeps_line_breaks_and_indentation() {
    assert_eq!(without(&tokens("java", "void f() { // why\n    g();\n}"), &["g"]), "void f() { // why\n    ();\n}");
    let python = tokens("python", "def f():\n    if a:\n        b\n    c\n");
    assert_eq!(without(&python, &["b"]), "def f():\n    if a:\n    c\n");
    assert_eq!(without(&python, &["def", "f", "(", ")", ":"]), "    if a:\n        b\n    c\n");
}

#[test]
fn every_sample_is_one_function() {
    for (name, code) in SAMPLES {
        let keeper = Gatekeeper::new(language(name), Gate::Function, code).unwrap_or_else(|| panic!("{name}"));
        assert!(!keeper.passes(&format!("{code}\n{code}")), "{name}");
        let (before, after) = code.rsplit_once(')').unwrap();
        assert!(!keeper.passes(&[before, after].concat()), "{name}");
    }
}

#[test]
fn the_java_gates_refuse_what_the_grammar_alone_would_accept() {
    let keeper = |gate| Gatekeeper::new(language("java"), gate, "void f() { }").unwrap();
    for invalid in ["void f() { int x }", "void f() { int if; }", "f { }", "} class X {"] {
        assert!(!keeper(Gate::Parses).passes(invalid), "{invalid}");
    }
    assert!(keeper(Gate::Parses).passes("int x;") && !keeper(Gate::Function).passes("int x;"));
    assert!(Gatekeeper::new(language("java"), Gate::Parses, "package a; import b.*; class C { }").is_some());
    assert!(Gatekeeper::new(language("java"), Gate::Parses, "void f( { }").is_none());
}

#[test]
fn the_python_gate_checks_indentation() {
    let keeper = Gatekeeper::new(language("python"), Gate::Parses, "def f():\n    a\n").unwrap();
    for invalid in ["def f():\n", "def f():\na", "a\n    b", "    a", "if a:\n    b\n  c"] {
        assert!(!keeper.passes(invalid), "{invalid:?}");
    }
    for invalid in ["y:\n    b", "f():\n    b", "try:\n    a", "f(a=1, b)", "def f(a=1, b): c"] {
        assert!(!keeper.passes(invalid), "{invalid:?}");
    }
    assert!(keeper.passes("def f(a=1, *, b):\n    try:\n        g(a=1, *b)\n    finally:\n        x: int = 1"));
    assert!(keeper.passes("if a:\n    # why\n\n    b = {1:\n      2}\nelse: c"));
    let method = Gatekeeper::new(language("python"), Gate::Function, "    def f(self):\n        a\n").unwrap();
    assert!(!method.passes("    def f(self):\n    a\n"));
}

#[test]
fn samples_past_a_limit_are_refused() {
    let refusal = |scheme, code: String| Program::split(language("c"), scheme, &code).unwrap_err().to_string();
    assert!(refusal(Scheme::Token, "(".repeat(1_001)).contains("nested"));
    assert!(refusal(Scheme::Token, "a".repeat((1 << 20) + 1)).contains("bytes"));
    assert!(refusal(Scheme::Char, "a".repeat(200_001)).contains("units"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 600, ..Default::default() })]

    #[test]
    fn all_units_give_back_any_source(sample in 0..SAMPLES.len(), cut in 0usize..200, noise in "[ -~\\n\\r\\té字\\x00\u{feff}]{0,12}") {
        let (name, code) = SAMPLES[sample];
        let cut = code.floor_char_boundary(cut);
        let code = [&code[..cut], &noise, &code[cut..]].concat();
        for scheme in [Scheme::Token, Scheme::Letters, Scheme::Char, Scheme::Line] {
            let program = Program::split(language(name), scheme, &code).unwrap();
            prop_assert_eq!(program.render(&program.all()), code.as_str());
        }
    }

    #[test]
    fn no_removal_fuses_units_or_comments_them_out(sample in 0..SAMPLES.len(), mask in prop::collection::vec(any::<bool>(), 97)) {
        let program = tokens(SAMPLES[sample].0, SAMPLES[sample].1);
        let kept = subset(&program, &mask);
        let text = program.render(&kept);
        let mut rest = text.as_str();
        for (position, unit) in program.texts(&kept).into_iter().enumerate() {
            let (gap, after) = rest.split_once(unit).unwrap();
            prop_assert!(gap.replace('\\', "").trim().is_empty());
            rest = after;
            let Some(previous) = position.checked_sub(1) else { continue };
            let left = &program.units()[kept[previous] as usize];
            if left.text.ends_with("why") {
                prop_assert!(gap.contains('\n'), "{text}");
            }
            if gap.is_empty() && left.end != program.units()[kept[position] as usize].start {
                let last = left.text.chars().last().unwrap();
                let first = unit.chars().next().unwrap();
                let both = |set: &dyn Fn(char) -> bool| set(last) && set(first);
                prop_assert!(!both(&|c| c.is_alphanumeric() || "_\"'".contains(c)), "{text}");
                prop_assert!(!both(&|c| "+-*/<>=&|!:.?^%".contains(c)), "{text}");
                prop_assert!(!both(&|c| c.is_ascii_digit() || c == '.'), "{text}");
            }
        }
    }

    #[test]
    fn the_bracket_screens_refuse_only_what_the_parser_refuses(sample in 0usize..2, start in 0u32..70, length in 1u32..12) {
        let program = tokens(SAMPLES[sample].0, SAMPLES[sample].1);
        let kept: Vec<_> = program.all().into_iter().filter(|index| !(start..start + length).contains(index)).collect();
        assert_screen_is_sound(program.language(), &program.render(&kept));
    }
}

/// Says whether the text is valid.
fn assert_screen_is_sound(language: &Language, text: &str) -> bool {
    let valid = |screened| Parsed::valid(language, language.wrappers[0], text, screened);
    // The short cuts also know that a keyword is no identifier, which the gate otherwise checks after parsing.
    let is_valid = valid(false).is_some_and(|parsed| !crate::gate::is_doubtful(language, &parsed));
    assert!(!is_valid || valid(true).is_some(), "the screen refuses: {text}");
    let whole = crate::parser::wrapped(language.wrappers[0], text);
    let has_mistake = language.mistakes.is_some_and(|dialect| dialect.finds_mistake(&whole, &[], true));
    assert!(!is_valid || !has_mistake, "a mistake is found in: {text}");
    is_valid
}

#[test]
fn javas_short_cuts_pass_rare_but_valid_neighbours() {
    for valid in [
        "@A({1, 2,}) @B(x = {}) int[] a = new int[] {,};",
        "<T extends A & B> void f(Map<?, ? super T>[] m, int... n) { this.<T>g(.5, 1e-3, int[]::new); for (;;) ; }",
        "int f() { l: do try (R r = g()) { break l; } finally { } while (a); return switch (a) { default -> throw e; }; }",
    ] {
        assert!(assert_screen_is_sound(language("java"), &format!("{valid}\n")), "{valid}");
    }
    assert!(Gatekeeper::new(language("java"), Gate::Parses, "import a.b;").unwrap().passes("import a.*;"));
}

#[test]
fn a_java_string_may_not_go_on_in_the_next_line() {
    let gate = Gatekeeper::new(language("java"), Gate::Parses, "String s = \"a\" +\n\"b\";").unwrap();
    assert!(!gate.passes("String s = \"a +\nb\";"));
    assert!(gate.passes("String s = \"\"\"\n(a\"\"\";"));
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn screens_change_no_verdict_on_variants_of_real_code() {
    let data = std::path::PathBuf::from(std::env::var_os("DISTRACT_DATA").expect("DISTRACT_DATA is not set"));
    let files = [
        ("java-large/methods.jsonl.gz", "java", "code", 1_000),
        ("codesearchnet/java_test_200.jsonl.gz", "java", "code", 200),
        ("devign/test.jsonl.gz", "c", "func", 100),
    ];
    for (file, name, key, count) in files {
        let file = flate2::read::GzDecoder::new(std::fs::File::open(data.join(file)).unwrap());
        let mut valid = 0;
        for line in std::io::read_to_string(file).unwrap().lines().take(count) {
            let record: serde_json::Value = serde_json::from_str(line).unwrap();
            let program = tokens(name, record[key].as_str().unwrap());
            let language = program.language();
            let all = program.all();
            for (start, length) in (0..all.len().min(60)).zip((0..4).cycle()) {
                let text = program.render(&[&all[..start], all.get(start + length..).unwrap_or_default()].concat());
                valid += usize::from(assert_screen_is_sound(language, &text));
            }
        }
        assert!(valid > 5 * count, "only {valid} variants were valid");
    }
}
