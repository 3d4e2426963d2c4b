use std::collections::HashSet;

use distract_core::{Query, UnitIndex};
use serde_json::json;

use super::*;

/// Numbers symbols in the order in which they come.
#[derive(Default)]
struct SymbolLog(Vec<String>);

impl Symbols for SymbolLog {
    fn id(&mut self, _: Table, symbol: &str) -> u32 {
        let known = self.0.iter().position(|logged| logged == symbol);
        let index = known.unwrap_or(self.0.len());
        if known.is_none() {
            self.0.push(symbol.into());
        }
        1 + index as u32
    }
}

fn features<T: serde::de::DeserializeOwned>(config: serde_json::Value) -> T {
    serde_json::from_value(config).unwrap()
}

#[test]
fn c_is_read_without_comments_and_an_overlong_input_says_how_many_units_fit() {
    let query = Query {
        code: "a /* b */ += '/'; // c",
        units: vec!["a", "/* b */", "+=", "'/'", ";", "// c"],
        ..Query::default()
    };
    let mut log = SymbolLog::default();
    features::<CTokens>(json!({"max_length": 4})).encode(&query, &mut log).unwrap();
    assert_eq!(log.0, ["a", "+=", "'/'", ";"]);
    assert_eq!(features::<CTokens>(json!({"max_length": 2})).encode(&query, &mut log).unwrap_err().fits, Some(3));
}

#[test]
fn subtokens_are_words_after_a_sign_for_the_kind_of_token() {
    let cases = [
        ("def getHTTP_v2(", "def get http v 2"),
        ("MaxSize", "A max size"),
        ("b'a\\nb c'", "' a b c"),
        ("**kw", "** kw"),
        ("_", "_"),
    ];
    for (token, expected) in cases {
        let mut found = Vec::new();
        python::subtokens(token, |subtoken| {
            found.push(subtoken.to_owned());
            true
        });
        assert_eq!(found.join(" "), expected);
    }
}

/// Stages take two sets of units that read alike for one question.
#[test]
fn the_input_does_not_depend_on_which_line_break_was_kept() {
    let misuse: Misuse = features(json!({"max_length": 9, "max_subtokens": 2}));
    let [first, later] = [[0, 5], [3, 5]].map(|kept| {
        let query = Query {
            code: "#NEWLINE# x",
            units: vec!["#NEWLINE#", "x"],
            kept: &kept,
            candidates: &[5],
            ..Query::default()
        };
        misuse.encode(&query, &mut SymbolLog::default()).unwrap()
    });
    assert_eq!(first.rows.len(), 2);
    assert_eq!(first, later);
}

#[test]
fn a_variable_keeps_its_original_index_when_units_before_it_are_gone() {
    let misuse: Misuse = features(json!({"max_length": 9, "max_subtokens": 2}));
    let query = Query {
        code: "x = y + x",
        units: vec!["x", "=", "y", "+", "x"],
        kept: &[4, 5, 9, 10, 12],
        candidates: &[12, 4, 9],
        ..Query::default()
    };
    let input = misuse.encode(&query, &mut SymbolLog::default()).unwrap();
    let found: Vec<(usize, UnitIndex, usize)> =
        input.occurrences.iter().map(|each| (each.row, each.unit, each.variable)).collect();
    assert_eq!(found, [(1, 4, 0), (3, 9, 1), (5, 12, 0)]);
}

#[test]
fn in_line_units_only_the_variables_of_a_line_are_candidates() {
    let misuse: Misuse = features(json!({"max_length": 99, "max_subtokens": 2}));
    let units = vec!["def f(a):\n", "  return g(a)\n"];
    let query = Query { code: &units.concat(), units, kept: &[0, 1], candidates: &[0, 1], ..Query::default() };
    assert_eq!(misuse.encode(&query, &mut SymbolLog::default()).unwrap().variables, ["a"]);
}

#[test]
fn removing_a_statement_never_displaces_a_chosen_context_that_remains() {
    let mut log = SymbolLog::default();
    let mut contexts = |statements: u8, limit: usize| -> HashSet<Vec<u32>> {
        let body: String =
            (b'a'..b'a' + statements).map(|letter| format!("{0}x = {0}y + {0}z;", letter as char)).collect();
        let query = Query { code: &format!("void f() {{ {body} }}"), ..Query::default() };
        let rows = features::<WholeContexts>(json!({"max_contexts": limit})).encode(&query, &mut log).unwrap();
        rows.iter().map(<[u32]>::to_vec).collect()
    };
    let before = contexts(12, 40);
    let after = contexts(11, 40);
    let remaining = contexts(11, 9999);
    assert!(before.len() == 40 && after.len() == 40 && remaining.len() > 200);
    assert!(before.intersection(&remaining).all(|context| after.contains(context)));
}

#[test]
fn the_naming_models_say_that_a_deep_method_is_too_deep() {
    let query = Query { code: &format!("int f() {{ return 1{}; }}", " + 1".repeat(400)), ..Query::default() };
    let code2vec: WholeContexts = features(json!({"max_contexts": 9}));
    let code2seq: SplitContexts = features(json!({"max_contexts": 9, "max_subtokens": 2, "max_name_parts": 2}));
    for encoded in
        [code2vec.encode(&query, &mut SymbolLog::default()), code2seq.encode(&query, &mut SymbolLog::default())]
    {
        assert!(encoded.unwrap_err().reason.contains("deeper than the limit of 300 levels"));
    }
}

#[test]
fn unknown_symbols_share_the_buckets_or_else_are_padding() {
    let vocabulary: Vocabulary =
        features(json!({"tokens": {"symbols": ["a"], "buckets": 2}, "paths": {"symbols": ["a"]}}));
    let ids: HashSet<u32> = (0..50).map(|number| (&vocabulary).id(Table::Tokens, &number.to_string())).collect();
    assert_eq!(ids, HashSet::from([2, 3]));
    assert_eq!(vocabulary.rows(Table::Tokens), 4);
    assert_eq!(["a", "b"].map(|symbol| (&vocabulary).id(Table::Paths, symbol)), [1, PADDING]);
}
