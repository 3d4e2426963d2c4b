use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use serde_json::Value;

use super::*;

fn printed(code: &str, extractor: Extractor) -> Vec<String> {
    let Ok(method) = Method::read(code, extractor) else { return Vec::new() };
    method.contexts().map(|PathContext { left, path, right }| format!("{left},{path},{right}")).collect()
}

#[test]
fn a_small_method_has_these_contexts_in_this_order() {
    let code = "Integer depthOf() { return tide.level(7); }";
    let expected = [
        "integer,Prim0|Mth|Nm1,METHOD_NAME",
        "integer,Prim0|Mth|Bk|Ret|Cal0|Nm0,tide",
        "integer,Prim0|Mth|Bk|Ret|Cal0|IntEx2,<NUM>",
        "integer,Prim0|Mth|Bk|Ret|Cal0|Nm3,level",
        "METHOD_NAME,Nm1|Mth|Bk|Ret|Cal0|Nm0,tide",
        "METHOD_NAME,Nm1|Mth|Bk|Ret|Cal0|IntEx2,<NUM>",
        "METHOD_NAME,Nm1|Mth|Bk|Ret|Cal0|Nm3,level",
        "tide,Nm0|Cal|IntEx2,<NUM>",
        "<NUM>,IntEx2|Cal|Nm3,level",
    ];
    assert_eq!(printed(code, Extractor::Code2Seq), expected);
    let whole = printed(code, Extractor::Code2Vec);
    assert_eq!(whole[0], "int,(PrimitiveType0)^(MethodDeclaration)_(NameExpr1),METHOD_NAME");
    assert_eq!(whole[8], "7,(IntegerLiteralExpr2)^(MethodCallExpr)_(NameExpr3),level");
}

#[test]
fn all_of_java_8_has_a_kind_of_javaparsers() {
    let code = "@a.B(c = {}) <T extends X & Y> T[] f(final int a[], T... b)[] throws E { ; int[][] g = new int[2][], h;
        try (R r = o.new R<>(); S s = (S & U) t) { l: for (;;) break l; } catch (A | B e) { assert e != null : 1L; } finally { }
        class L extends M implements N { int x = -2147483648; { } L() { super(0x1p3); } ; }
        switch (a[0]--) { case 'c': default: do g[0] >>>= ~1; while (int[].class == O.super.k()); }
        synchronized (O.this) { m(System.out::println, int[]::new, this::<T>n, (p, q) -> p, (List<? super T> z) -> { }); }
        return b instanceof Map.Entry<?, ?> ? new T[] { null } : null; }";
    let contexts = printed(code, Extractor::Code2Vec).join("\n");
    assert!(!contexts.contains("NewerSyntax"));
    for kind in ["UnionType", "IntersectionType", "TypeExpr", "ExplicitConstructorInvocationStmt", "QualifiedNameExpr"]
    {
        assert!(contexts.contains(kind), "{kind}");
    }
}

#[test]
fn comments_and_layout_change_nothing() {
    let plain = printed("int f(int a) { return a + 1; }", Extractor::Code2Vec);
    assert_eq!(printed("/** Adds. */ int f(int a) {\n // one\n return a+1;\n}", Extractor::Code2Vec), plain);
}

#[test]
fn only_one_method_with_a_statement_has_contexts() {
    for code in ["void f() { }", "void f();", "F() { g(); }", "int x;", "void f() { g(); } int x;", "void f() { g() }"]
    {
        assert_eq!(Method::read(code, Extractor::Code2Vec).unwrap_err(), NoContexts::NotOneMethod, "{code}");
    }
}

#[test]
fn a_method_that_is_too_deep_is_refused_for_that() {
    let bodies = |depth: usize| {
        [
            format!("return 1{};", " + 1".repeat(depth)),
            format!("return b{};", ".add()".repeat(depth)),
            format!("{} g();", "if (a) g(); else ".repeat(depth)),
            format!("{} g(); {}", "{".repeat(depth), "}".repeat(depth)),
        ]
    };
    let read = |body: &str| Method::read(&format!("int f() {{ {body} }}"), Extractor::Code2Seq);
    for body in bodies(290) {
        assert!(read(&body).is_ok(), "{body}");
    }
    for body in bodies(300).into_iter().chain(bodies(5_000)) {
        assert_eq!(read(&body).unwrap_err(), NoContexts::TooDeep, "{body}");
    }
}

#[test]
fn names_split_at_capitals_underscores_and_digits() {
    assert_eq!(name_parts("parseHTTPReply_v2Body"), ["parse", "http", "reply", "v", "body"]);
    assert_eq!(name_parts("\"é, a\\nb ?\""), ["ab", "?"]);
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn real_methods_have_exactly_the_official_extractors_contexts() {
    let data = PathBuf::from(std::env::var_os("DISTRACT_DATA").expect("DISTRACT_DATA is not set")).join("java-large");
    let records = |file: Box<dyn Read>| -> Vec<Value> {
        BufReader::new(file).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
    };
    let methods = records(Box::new(flate2::read::GzDecoder::new(File::open(data.join("methods.jsonl.gz")).unwrap())));
    for (extractor, name) in
        [(Extractor::Code2Vec, "contexts.c2v.jsonl.xz"), (Extractor::Code2Seq, "contexts.c2s.jsonl.xz")]
    {
        let official = records(Box::new(liblzma::read::XzDecoder::new(File::open(data.join(name)).unwrap())));
        assert_eq!(official.len(), 600);
        for (method, official) in methods.iter().zip(&official) {
            let ours = printed(method["code"].as_str().unwrap(), extractor);
            assert_eq!(Value::from(ours), official["contexts"], "{extractor:?} on {}", method["id"]);
        }
    }
}
