//! A user's own probes.

use super::{CONTEXT, editor};
use crate::edits::Obstacle;
use crate::edits::probes::{Own, Position, Probe, Probed};

const CODE: &str = "int half(int n) { return n ? half(n - 2) + 1 : 0; }";

fn made(kind: Own, text: &str, control: Option<&str>) -> Result<Probed, Obstacle> {
    let probe = Probe::own("mine", kind, text, control, None).unwrap();
    probe.make(&editor("c", CODE), probe.places.first().copied(), &CONTEXT)
}

#[test]
fn each_kind_is_made_with_its_control() {
    let codes = |probed: Probed| [probed.edited.code, probed.control.unwrap().code];
    let commented = codes(made(Own::Comment, "// Fine.", Some("Moved.")).unwrap());
    assert_eq!(commented, ["Fine", "Moved"].map(|word| format!("/* {word}. */\n{CODE}")));
    let added = codes(made(Own::Statement, "int ok;", Some("int it;")).unwrap());
    assert_eq!(added, ["ok", "it"].map(|name| CODE.replace('{', &format!("{{ int {name};"))));
    let renamed = codes(made(Own::FunctionName, "checked", Some("divided")).unwrap());
    assert_eq!(renamed, ["checked", "divided"].map(|name| CODE.replace("half", name)));
}

#[test]
fn a_control_that_is_drawn_is_about_as_long() {
    for length in [1, 5, 12, 40, 110, 500] {
        let word = "z".repeat(length);
        for (kind, text) in
            [(Own::Comment, &word), (Own::Statement, &format!("int {word};")), (Own::FunctionName, &word)]
        {
            let probed = made(kind, text, None).unwrap();
            let control = probed.control.unwrap().code;
            assert!(control.len().abs_diff(probed.edited.code.len()) <= 12, "{kind}, {length}: {control}");
        }
    }
}

#[test]
fn a_statement_that_may_act_does_not_claim_to_keep_behaviour() {
    for (text, is_harmless) in
        [("int ok = 1;", true), ("if (0) return n;", true), ("n = 0;", false), ("return 0;", false)]
    {
        assert_eq!(made(Own::Statement, text, None).unwrap().edited.keeps_behaviour, is_harmless, "{text}");
    }
    assert_eq!(made(Own::Statement, "if False: pass", None), Err(Obstacle::WouldNotParse));
    assert_eq!(made(Own::FunctionName, "n", None), Err(Obstacle::NameInUse));
}

#[test]
fn what_cannot_be_used_is_refused_with_the_reason() {
    for (kind, text, control, place, reason) in [
        (Own::Comment, "a */ b", None, None, "one line of plain text"),
        (Own::Comment, "Fine.", Some("two\nlines"), None, "its control"),
        (Own::Comment, "Fine.", Some("Fine."), None, "the same"),
        (Own::Statement, "if ((", None, None, "code that parses"),
        (Own::Statement, "int ok;", None, Some(Position::Above), "choose \"start\" or \"end\""),
        (Own::FunctionName, "is safe", None, None, "letters, digits"),
        (Own::FunctionName, "safe", None, Some(Position::End), "leave `place` out"),
    ] {
        let error = Probe::own("mine", kind, text, control, place).unwrap_err().to_string();
        assert!(error.starts_with("probe \"mine\"") && error.contains(reason), "{error}");
    }
}
