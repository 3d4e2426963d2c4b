//! Each format, and files as people save them.

use std::io::Write;

use distract_core::{Sample, Scheme};
use distract_store::{Outcome, Rejected, Tokenized};
use serde_json::json;

use crate::support::{Output, Project, mock};

fn project(files: &[(&str, &[u8])]) -> Project {
    let project = Project::new(&format!("[ingest]\npath = \"{}\"\n{}", files[0].0, mock("")));
    files.iter().for_each(|(name, contents)| project.write(name, contents));
    project
}

fn ingest(project: &Project, settings: &[&str]) -> Vec<Sample> {
    project.run(&[settings, &["--until=tokenize"]].concat()).succeeds();
    project.table()
}

fn ids(samples: &[Sample]) -> Vec<&str> {
    samples.iter().map(|sample| sample.sample_id.as_str()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        archive.append_data(&mut header, name, *contents).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn a_table_gives_the_same_samples_however_it_was_saved() {
    let clean = "id,code,label\n1,\"int é() {\n\n  return f(1, \"\";\"\");\n}\",1\nü,int g;,0\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let json = "{\"id\": 1, \"code\": \"int é() {\\n\\n  return f(1, \\\";\\\");\\n}\", \"label\": 1}\n{\"ID\": \"ü\", \"Code\": \"int g;\", \"label\": false}";
    let variants: [(&str, Vec<u8>); 10] = [
        ("données.csv", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into()),
        ("blank.csv", format!("\n,,\n{}\n,,\n\n", clean.replace("\nü", "\n\nü")).into()),
        (
            "semicolons.csv",
            "ID; Code ;LABEL\n1;\"int é() {\n\n  return f(1, \"\";\"\");\n}\";1,0\nü;\"int g;\";FALSE".into(),
        ),
        (
            "tabs.tsv",
            "\tid\tcode\tlabel\n0\t1\t\"int é() {\n\n  return f(1, \"\";\"\");\n}\"\t1.0\n1\tü\tint g;\t0.0\n".into(),
        ),
        ("excel.CSV", format!("sep=,\n{clean}").into()),
        ("utf16.csv", utf16),
        ("table.csv.gz", gzip(clean.as_bytes())),
        ("table.tar.gz", gzip(&tar(&[("a/._t.csv", b"\0\x05"), ("a/t.csv", clean.as_bytes()), ("README", b"hello")]))),
        ("lines.jsonl", format!("\u{feff}\r\n{}\r\n\r\n", json.replace('\n', "\r\n\r\n")).into()),
        ("lines.jsonl.xz", liblzma::encode_all(json.as_bytes(), 1).unwrap()),
    ];
    let expected = ingest(&project(&[("clean.csv", clean.as_bytes())]), &[]);
    assert_eq!(
        (expected[0].code.as_str(), expected[0].label.as_deref()),
        ("int é() {\n\n  return f(1, \";\");\n}", Some("1"))
    );
    assert_eq!(ids(&expected), ["1", "ü"]);
    for (name, contents) in variants {
        assert_eq!(ingest(&project(&[(name, &contents)]), &[]), expected, "{name}");
    }
}

#[test]
fn a_bad_record_names_its_place_and_cause() {
    let long = format!("{{\"code\": \"{}\"}}", "a".repeat(16 << 20));
    let deep = format!("{{\"code\": \"a\", \"x\": {}}}", "[".repeat(100_000));
    let cut = gzip("{\"code\": \"int a;\"}\n".repeat(50).as_bytes());
    let bad: [(&str, &[u8], &[&str]); 13] = [
        ("a.jsonl", b"{\"code\": \"a\"}\n\n{\"code\": ", &["a.jsonl line 3", "malformed JSON", "on_error"]),
        ("a.jsonl", b"{\"code\": 3}", &["line 1", "\"code\" must be text"]),
        ("a.json", b"[{\"code\": \"a\"}]", &["JSON array", "jq"]),
        (
            "a.jsonl",
            b"{\"id\": 7, \"code\": \"a\"}\n{\"id\": \"7\", \"code\": \"b\"}",
            &["a.jsonl line 2", "\"7\"", "a.jsonl line 1"],
        ),
        ("a.jsonl", long.as_bytes(), &["line 1", "limit of 16 MiB"]),
        ("a.jsonl", deep.as_bytes(), &["line 1", "recursion limit"]),
        ("a.jsonl.gz", &cut[..cut.len() - 12], &["a.jsonl.gz", "cut short"]),
        ("a.jsonl", b"\n", &["no usable record"]),
        (
            "a.csv",
            b"idx,func\r\n\r\n1,\"a\r\nb\"\r\n",
            &["a.csv line 3", "no column \"code\" (found: idx, func)", "ingest.fields.code"],
        ),
        ("a.csv", b"id,code\n1,a\n2,f(a, b)\n", &["line 3", "3 cells"]),
        ("a.csv", b"id,code\n1,\"a\n2,b\n", &["line 2", "never closed"]),
        ("a.csv", b"id,code\n1,caf\xe9\n", &["line 2", "UTF-8"]),
        ("a.parquet", b"PAR1 not really", &["a.parquet", "not a readable Parquet file"]),
    ];
    for (name, contents, parts) in bad {
        project(&[(name, contents)]).run(&[]).fails(1, parts);
    }
}

#[test]
fn bad_records_can_be_skipped_and_are_then_counted() {
    let project = project(&[(
        "a.jsonl",
        b"{\"id\": 1, \"code\": \"a\"}\nnonsense\n{\"id\": 1, \"code\": \"b\"}\n{\"code\": \"c\"}",
    )]);
    assert_eq!(ids(&ingest(&project, &["ingest.on_error=skip"])), ["1", "a.jsonl:4"]);
    let places: Vec<_> = project.table::<Rejected>().into_iter().map(|row| row.place).collect();
    assert_eq!(places, ["a.jsonl:2", "a.jsonl:3"]);
    let report = project.json("ingest/report.json");
    assert_eq!(["records", "samples", "rejected"].map(|key| report[key].as_u64()), [4, 2, 2].map(Some));
}

#[test]
fn a_sample_past_a_limit_is_skipped_with_the_limit_as_its_reason() {
    let codes = ["(".repeat(50_000), "a ".repeat(600_000), "int f() { return 1; }".into()];
    let project = Project::with_records(&codes.map(|code| json!({"code": code})), &mock(""));
    project.run(&[]).succeeds();
    let reasons: Vec<_> = project.table::<Outcome>().into_iter().map(|outcome| outcome.reason.unwrap()).collect();
    assert!(reasons[0].contains("limit of 1000") && reasons[1].contains("limit is 1048576"), "{reasons:?}");
    assert_eq!(project.json("aggregate/summary.json")["samples"], 1);
}

#[test]
fn sampling_is_seeded_nested_and_blind_to_the_order_of_records() {
    let records: Vec<_> = (0..300).map(|id| json!({"id": id, "code": "int a;"})).collect();
    let sample = |records: &[_], settings: &[&str]| {
        let samples = ingest(&Project::with_records(records, &mock("")), settings);
        let mut ids: Vec<u32> = ids(&samples).iter().map(|id| id.parse().unwrap()).collect();
        ids.sort_unstable();
        ids
    };
    let (few, more) = (sample(&records, &["ingest.sample=5"]), sample(&records, &["ingest.sample=100"]));
    assert!(few.len() == 5 && more.len() == 100 && few.iter().all(|id| more.contains(id)));
    assert!((35..65).contains(&more.iter().filter(|&&id| id < 150).count()));
    assert_eq!(sample(&records.iter().rev().cloned().collect::<Vec<_>>(), &["ingest.sample=5"]), few);
    assert_ne!(sample(&records, &["ingest.sample=5", "seed=1"]), few);
}

#[test]
fn codesearchnet_is_read_from_a_folder_a_glob_or_one_split() {
    let record = |url: &str| {
        let fields = json!({"url": url, "code": "int  f;", "code_tokens": ["int", "f", ";"], "docstring_tokens": ["A", "field"], "language": "java"});
        gzip(fields.to_string().as_bytes())
    };
    let project = project(&[
        ("csn/train/java_train_0.jsonl.gz", &record("a")),
        ("csn/test/java_test_0.jsonl.gz", &record("b")),
        ("csn/LICENSE", b""),
    ]);
    let samples = ingest(&project, &["ingest.path=csn"]);
    assert_eq!(ids(&samples), ["b", "a"]);
    assert_eq!((samples[0].label.as_deref(), samples[0].query.as_deref()), (Some("1"), Some("A field")));
    assert_eq!(ids(&ingest(&project, &["ingest.path=csn/*/*_train_*.gz"])), ["a"]);
    project.write("csn/more.txt", "0<CODESPLIT>u<CODESPLIT>n<CODESPLIT>q<CODESPLIT>int g ;");
    let both = ["ingest.path=csn/{more.txt,test/*}", "ingest.format=codesearchnet"];
    assert_eq!(ids(&ingest(&project, &both)), ["more.txt:1", "b"]);
    project.run(&["ingest.path=csn/{less.txt,test/*}"]).fails(1, &["no file matches", "less.txt"]);
    std::fs::remove_file(project.path("csn/more.txt")).unwrap();
    assert_eq!(ids(&ingest(&project, &["ingest.path=csn", "ingest.split=test", "tokenize.units=given"])), ["b"]);
    assert_eq!(project.table::<Tokenized>()[0].source, "int f ;");
    project.run(&["ingest.path=csn", "ingest.split=valid"]).fails(1, &["no split \"valid\" (found: test, train)"]);
}

#[test]
fn sbabi_loses_its_tags_and_keeps_its_unsafe_lines() {
    let code = b"int main()    // Tag.OTHER\r\n{             // Tag.OTHER\r\n    a[9] = 1; // Tag.BUFWRITE_TAUT_UNSAFE\r\n}             // Tag.OTHER";
    let archive = tar(&[
        ("test/src/x.c", code),
        ("test/src/y.c", b"int a;\n"),
        ("test/manifest.json", br#"{"tags": {"x.c": [0, 0, 5, 0], "y.c": [1]}}"#),
    ]);
    let samples = ingest(&project(&[("s.tar", &archive)]), &["ingest.format=sbabi"]);
    assert_eq!(samples[0].code, "int main()\n{\n    a[9] = 1;\n}");
    assert_eq!(&samples[0].code[samples[0].faults[0].start as usize..samples[0].faults[0].end as usize], "a[9] = 1;");
    assert_eq!([samples[0].label.as_deref(), samples[1].label.as_deref()], [Some("1"), Some("0")]);
    assert_eq!(ingest(&project(&[("x.c", code)]), &[])[0], samples[0]);
}

#[test]
fn great_pins_its_marked_units_and_drops_the_strings_that_leak_the_label() {
    let tokens = ["#NEWLINE#", "def f(", "a", ",", "b", ")", ":", "return", "a"];
    let record = |bug: bool, location: u32, targets: &[u32], candidates| json!({"has_bug": bug, "source_tokens": tokens, "error_location": location, "repair_targets": targets, "repair_candidates": candidates});
    let text =
        format!("{}\n{}", record(true, 8, &[4], json!([2, 8, 4])), record(false, 0, &[], json!([2, "a", 4, "b"])));
    let samples = ingest(&project(&[("dev.txt-00001-of-00300", text.as_bytes())]), &[]);
    let marks: Vec<_> = samples
        .iter()
        .map(|sample| (sample.label.as_deref().unwrap(), &sample.pinned[..], &sample.candidates[..]))
        .collect();
    assert_eq!(marks, [("8:b", &[2, 4, 8][..], &[2, 4, 8][..]), ("0", &[0, 2, 4], &[2, 4])]);
    assert_eq!(samples[0].default_units, Some(Scheme::Given));
}

#[test]
fn a_codesplit_batch_is_labelled_by_its_urls() {
    let lines = ["1|https://a|https://a|q|int f ;", "", "1|https://a|https://b|q|int g ;", "0|https://c|C.h|r|int h ;"];
    let samples = ingest(&project(&[("batch_0.txt", lines.join("\n").replace('|', "<CODESPLIT>").as_bytes())]), &[]);
    assert_eq!(samples.iter().map(|sample| sample.label.as_deref().unwrap()).collect::<String>(), "100");
    assert_eq!(ids(&samples), ["batch_0.txt:1", "batch_0.txt:3", "batch_0.txt:4"]);
}

#[test]
fn a_source_tree_splits_into_functions_of_each_language() {
    let project = project(&[
        ("tree/a/Ä.java", b"\xef\xbb\xbfclass A {\r\n  int one() {\r\n    return 1;\r\n  }\r\n}"),
        ("tree/b.py", b"class B:\n    def two(self):\n        return 2\n"),
        ("tree/c.go", b"package c\nfunc three() {}; func four() {}\n"),
        ("tree/.hidden/d.c", b"int five() {}"),
        ("tree/notes.md", b"# notes"),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("nowhere", project.path("tree/compile_commands.json")).unwrap();
    let samples = ingest(&project, &["ingest.path=tree", "ingest.fields.label=name"]);
    assert_eq!(ids(&samples), ["a/Ä.java:2", "b.py:2", "c.go:2", "c.go:2:18"]);
    assert_eq!(
        samples.iter().map(|sample| sample.label.as_deref().unwrap()).collect::<Vec<_>>(),
        ["one", "two", "three", "four"]
    );
    assert_eq!(samples[0].code, "int one() {\n    return 1;\n  }");
    assert_eq!(project.table::<Tokenized>()[1].language, "python");
    assert_eq!(ids(&ingest(&project, &["ingest.path=tree", "tokenize.language=python"])), ["b.py:2"]);
}

#[test]
fn the_language_is_inferred_from_the_code() {
    for (code, language) in [
        ("def f(a):\n    return a\n", "python"),
        ("static int f(char *p) { return p->x; }", "c"),
        ("int f() { return 1; }", "java"),
    ] {
        let project = Project::with_records(&[json!({"code": code})], &mock(""));
        ingest(&project, &[]);
        assert_eq!(project.table::<Tokenized>()[0].language, language);
    }
}

#[test]
fn parquet_is_read_with_a_mapping_of_fields() {
    let project = Project::with_methods(&mock(""));
    let originals = ingest(&project, &[]);
    std::fs::rename(project.path("runs/study/ingest/samples"), project.path("tables")).unwrap();
    assert_eq!(ingest(&project, &["ingest.path=tables", "ingest.fields.id=Sample_ID"]), originals);
    Output::of(
        &mut project.command("ingest", &["ingest.path=tables", "ingest.fields.label=target", "ingest.on_error=skip"]),
    )
    .fails(1, &["part-000000.parquet row 1", "no column \"target\"", "ingest.fields.label"]);
}

#[test]
fn a_records_own_split_outranks_its_files_name() {
    for name in ["test_and_train.csv", "eval.csv"] {
        let project = project(&[(name, b"id,code,split\n1,a,train\n2,b,test\n")]);
        assert_eq!(ids(&ingest(&project, &["ingest.split=test"])), ["2"]);
    }
}

#[test]
fn a_query_inside_the_code_is_warned_of() {
    let record = json!({"code": "def f():\n  'Sorts a list.'", "code_tokens": ["def"], "docstring_tokens": ["Sorts", "a", "list", "."], "language": "python"});
    let project = Project::with_records(&[record], &mock(""));
    project.run(&["--until=tokenize"]).succeeds().logs("holds its own query");
    assert!(!project.run(&["--until=tokenize", "tokenize.units=given"]).succeeds().stderr.contains("warning"));
    project.run(&["ingest.fields.group=path"]).fails(1, &["fixed fields"]);
}
