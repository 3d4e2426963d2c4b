//! A rewritten dataset is the same dataset, with other code.

use std::fs;

use distract_core::Sample;
use serde_json::json;

use super::{read_lines, rewrite};
use crate::datasets::ingest;
use crate::support::{Output, Project, data, mock};

const CODE: &str = "@Override\nint f(int size) {\n  // one, \"two\"\n  int spare;\n  return size;\n}";
const NORMALISED: &str = "@Override\nint f(int v1) {\n  return v1;\n}";

fn project(records: &[serde_json::Value], section: &str) -> Project {
    Project::with_records(records, &format!("{section}\n[tokenize]\nlanguage = 'java'\n{}", mock("")))
}

fn of_copy(project: &Project, file: &str, settings: &[&str]) -> Vec<Sample> {
    ingest(project, &[&[&*format!("ingest.path={file}")], settings].concat())
}

#[test]
fn the_manifest_reads_each_kind_of_file_as_it_read_the_dataset() {
    let records = [
        json!({ "Idx": 7, "func": CODE, "y": -1, "meta": { "repo": "a" }, "lines": [2, 4], "tags": ["x", "y"] }),
        json!({ "Idx": 8, "func": "int g;", "y": null, "meta": { "repo": "b" }, "lines": [], "late": 0.5 }),
    ];
    let fields = "fields = { id = 'idx', code = 'func', label = 'y', group = 'meta.repo', faulty_lines = 'lines' }";
    let project = project(&records, fields);
    let mut expected = ingest(&project, &[]);
    expected[0].code = NORMALISED.into();
    // The comment's line is gone, and the `return` has moved up.
    let start = NORMALISED.find("return").unwrap() as u32;
    expected[0].faults = vec![distract_core::Span { start, end: start + 10 }];

    for file in ["out.jsonl", "out.csv", "out.parquet"] {
        let purpose = file.ends_with("csv").then_some("--csv-for=training");
        let output =
            Output::of(project.command("rewrite", &[]).args(["--remedy=normalise", "--to", file]).args(purpose));
        let output = output.succeeds();
        assert!(output.stdout.contains(&format!("wrote 2 records to {file}, and changed 1")), "{}", output.stdout);
        assert_eq!(of_copy(&project, file, &[]), expected, "{file}");
    }
    let mut first = records[0].clone();
    first["func"] = NORMALISED.into();
    first["lines"] = json!([2]);
    assert_eq!(read_lines(&project, "out.jsonl"), [first, records[1].clone()]);

    rewrite(&project, "normalise", "again.jsonl", &["ingest.path=out.parquet"]).succeeds();
    let again = read_lines(&project, "again.jsonl");
    assert_eq!((&again[0]["tags"], &again[1]["late"], &again[0]["Idx"]), (&json!(["x", "y"]), &json!(0.5), &json!(7)));
}

#[test]
fn a_csv_file_with_a_formula_is_written_only_once_its_use_is_known() {
    let project = project(&[json!({ "id": -1, "code": "@A int g;", "=note": "'x" })], "");
    rewrite(&project, "normalise", "out.csv", &[]).fails(1, &["record 1", "@A int g;", "--csv-for training"]);
    assert!(!project.path("out.csv").exists());
    let write = |to: &str, purpose: &str| {
        Output::of(project.command("rewrite", &[]).args(["--remedy=normalise", "--to", to, "--csv-for", purpose]))
    };
    for (purpose, expected) in [
        ("training", "\"id\",\"code\",\"=note\"\n-1,\"@A int g;\",\"'x\"\n"),
        ("spreadsheet", "\"id\",\"code\",\"'=note\"\n-1,\"'@A int g;\",\"''x\"\n"),
    ] {
        write("out.csv", purpose).succeeds();
        assert_eq!(fs::read_to_string(project.path("out.csv")).unwrap(), expected);
    }
    write("out.jsonl", "training").fails(2, &["--csv-for is for a .csv file"]);
}

#[test]
fn numbers_are_written_as_they_were_or_the_format_is_refused() {
    let project = project(&[], "");
    let numbers = "340282366920938463463374607431768211455,NaN,-Infinity,0.12345678901234567890123,1.10,1e-05,-0";
    let line = format!("{{\"id\":18446744073709551615,\"code\":\"int g;\",\"all\":[{numbers}],\"word\":\"inf\"}}\n");
    project.write("data.jsonl", &line);
    rewrite(&project, "normalise", "out.jsonl", &[]).succeeds();
    assert_eq!(fs::read_to_string(project.path("out.jsonl")).unwrap(), line);
    rewrite(&project, "normalise", "out.csv", &[]).succeeds();
    assert!(fs::read_to_string(project.path("out.csv")).unwrap().contains(numbers));
    rewrite(&project, "normalise", "out.parquet", &[]).fails(1, &["\"all\" holds values of several kinds", ".jsonl"]);

    let line = line.replace(numbers, "0.5,NaN,-Infinity");
    project.write("data.jsonl", &line);
    rewrite(&project, "normalise", "out.parquet", &[]).succeeds();
    rewrite(&project, "normalise", "out.jsonl", &["ingest.path=out.parquet"]).succeeds();
    assert_eq!(fs::read_to_string(project.path("out.jsonl")).unwrap(), line);
}

#[test]
fn a_list_in_a_cell_stays_text_and_no_nameless_column_is_lost() {
    let project = project(&[], "");
    project.write("a.csv", ",,id,code,faulty_lines\nx,y,a,\"// c\nint g;\",[1]\n");
    rewrite(&project, "normalise", "out.jsonl", &["ingest.path=a.csv"]).succeeds();
    let record = read_lines(&project, "out.jsonl").remove(0);
    assert_eq!(record.as_object().unwrap().values().collect::<Vec<_>>(), ["x", "y", "a", "int g;", "[0]"]);
}

#[test]
fn records_without_ids_are_drawn_and_split_as_before() {
    let project = project(&[], "sample = 5\nsplit = 'test'");
    let line = |number: usize| format!("{}\n", json!({ "code": format!("int f{number}(int a) {{ return a; }}") }));
    project.write("all/train.jsonl", line(99));
    project.write("all/test.jsonl", (0..30).map(line).collect::<String>());
    let drawn: Vec<String> = of_copy(&project, "all", &[]).iter().map(|it| it.code.replace("a)", "v1)")).collect();
    rewrite(&project, "normalise", "out.csv", &["ingest.path=all"]).succeeds();
    let again: Vec<String> = of_copy(&project, "out.csv", &[]).iter().map(|it| it.code.replace("v1;", "a;")).collect();
    assert_eq!(again, drawn);
    assert_eq!(of_copy(&project, "out.csv", &["ingest.sample="]).len(), 30);
}

#[test]
fn every_record_is_kept_or_named_and_a_failure_writes_nothing() {
    let project = project(&[], "split = 'test'");
    let lines = [
        json!({ "id": "good", "code": CODE, "split": "test" }).to_string(),
        json!({ "id": "other", "code": CODE, "split": "train" }).to_string(),
        json!({ "id": "bad", "code": null, "split": "test" }).to_string(),
        "{ cut".into(),
        json!({ "id": "cobol", "code": CODE, "split": "test", "language": "cobol" }).to_string(),
    ];
    project.write("data.jsonl", lines.join("\n"));
    project.write("out.jsonl", "precious");
    rewrite(&project, "normalise", "out.jsonl", &[]).fails(1, &["data.jsonl line 3", "ingest.on_error"]);
    assert_eq!(fs::read_to_string(project.path("out.jsonl")).unwrap(), "precious");

    let stdout = rewrite(&project, "normalise", "out.jsonl", &["ingest.on_error=skip", "tokenize.language="]).stdout;
    for part in ["wrote 4 records", "changed 1", "language is not known (ids cobol)", "data.jsonl line 4"] {
        assert!(stdout.contains(part), "{stdout}");
    }
    let codes: Vec<_> = read_lines(&project, "out.jsonl").iter().map(|record| record["code"].clone()).collect();
    assert_eq!(codes, [json!(NORMALISED), json!(CODE), json!(null), json!(CODE)]);
}

#[test]
fn it_refuses_to_write_over_or_into_its_input() {
    let project = project(&[json!({ "code": CODE })], "");
    let before = fs::read(project.path("data.jsonl")).unwrap();
    project.write("all/a.jsonl", &before);
    std::os::unix::fs::symlink("data.jsonl", project.path("link.jsonl")).unwrap();
    for (path, to) in [
        ("data.jsonl", "data.jsonl"),
        ("data.jsonl", "all/../data.jsonl"),
        ("link.jsonl", "data.jsonl"),
        ("all", "all/new/b.jsonl"),
        ("all/*.jsonl", "all/b.jsonl"),
    ] {
        rewrite(&project, "normalise", to, &[&format!("ingest.path={path}")])
            .fails(2, &["the dataset that is being read"]);
    }
    assert_eq!(fs::read(project.path("data.jsonl")).unwrap(), before);
    rewrite(&project, "normalise", "all/b.parquet", &["ingest.path=all/*.jsonl"]).succeeds();
    rewrite(&project, "normalise", "out.txt", &[]).fails(2, &[".jsonl, .csv or .parquet"]);
    rewrite(&project, "neutralise", "out.csv", &[]).fails(1, &["runs/study", "--findings"]);
}

#[test]
fn a_source_tree_becomes_a_table_and_says_what_the_manifest_must_change() {
    let project = project(&[], "format = 'files'");
    project.write("src/A.java", format!("class A {{\n{CODE}\n}}"));
    let before = of_copy(&project, "src", &[]).remove(0);
    let stdout = rewrite(&project, "normalise", "out.parquet", &["ingest.path=src"]).succeeds().stdout;
    assert!(stdout.contains("ingest.format = \"parquet\""), "{stdout}");
    let after = of_copy(&project, "out.parquet", &["ingest.format=parquet"]);
    assert_eq!(after, [Sample { code: NORMALISED.into(), ..before }]);
}

#[test]
fn both_programs_of_a_clone_pair_are_rewritten_and_a_query_of_words_is_not() {
    let project = project(&[json!({ "code": CODE, "query": CODE })], "");
    let clone_model = ["model.command=", "model.source=any.bin", "model.preset=compressor-clone"];
    for (settings, query) in [(&clone_model[..], NORMALISED), (&[], CODE)] {
        rewrite(&project, "normalise", "out.jsonl", settings).succeeds();
        assert_eq!(read_lines(&project, "out.jsonl")[0]["query"], query);
    }
}

#[test]
#[ignore = "needs DISTRACT_DATA"]
fn published_formats_keep_their_samples_and_their_pins() {
    for file in ["codesearchnet/java_test_200.jsonl.gz", "great/dev__VARIABLE_MISUSE__SStuB.txt-00024-of-00300.gz"] {
        let project = Project::new(&format!("[ingest]\npath = {}\n{}", json!(data(file)), mock("")));
        let before = ingest(&project, &[]);
        for copy in ["out.jsonl", "out.parquet"] {
            rewrite(&project, "normalise", copy, &[]).succeeds();
            let after = of_copy(&project, copy, &[]);
            assert_eq!(after.len(), before.len());
            let pairs = || before.iter().zip(&after);
            assert!(
                pairs()
                    .all(|(old, new)| (&old.query, &old.group, &old.pinned) == (&new.query, &new.group, &new.pinned))
            );
            let count = |sample: &Sample| sample.tokens.as_ref().unwrap().len();
            assert!(pairs().all(|(old, new)| old.pinned.is_empty() || count(old) == count(new)));
            assert!(pairs().filter(|(old, new)| old.tokens != new.tokens).count() > before.len() / 3, "{file}");
            // A repair that is a variable's name must be spelt as the variable now is.
            for sample in after.iter().filter(|sample| !sample.pinned.is_empty()) {
                let repair = sample.label.as_deref().unwrap().split_once(':').map(|(_, name)| name.to_owned());
                assert!(repair.is_none_or(|name| sample.tokens.as_ref().unwrap().contains(&name)), "{sample:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs the Python packages"]
fn a_parquet_file_keeps_its_types_and_its_index() {
    const FRAME: &str = r#"
import datetime as dt, decimal, pandas as pd
frame = pd.DataFrame({
    "code": ["int f(int a) { return a; }", "int g;"],
    "kind": pd.Categorical(["x", "y"]),
    "small": pd.array([1, None], dtype="Int16"),
    "ratio": pd.Series([0.1, float("inf")], dtype="float32").to_numpy(),
    "when": pd.to_datetime(["2020-01-02T03:04:05.678Z", None]),
    "day": [dt.date(2020, 1, 2), None],
    "wait": pd.to_timedelta([1, 2], unit="s"),
    "price": [decimal.Decimal("1.50"), decimal.Decimal("2.00")],
    "hash": [b"\xff\x00", b"abc"],
    "nested": [{"a": 1, "b": "x"}, {"a": 2, "b": None}],
    "words": [["a"], []],
}, index=pd.Index(["p", "q"], name="id"))
"#;
    let project = project(&[], "");
    let python =
        |script: &str| Output::of(project.program("python3").arg("-c").arg([FRAME, script].concat())).succeeds();
    python("frame.to_parquet('in.parquet')");
    rewrite(&project, "normalise", "out.parquet", &["ingest.path=in.parquet"]).succeeds();
    python(
        "expected = pd.read_parquet('in.parquet')\n\
         expected.loc['p', 'code'] = 'int f(int v1) { return v1; }'\n\
         pd.testing.assert_frame_equal(pd.read_parquet('out.parquet'), expected)",
    );

    python(
        "import pyarrow as pa, pyarrow.parquet as pq\n\
         zoned = pa.array([dt.datetime(2020, 1, 2, tzinfo=dt.timezone.utc)], pa.timestamp('us', 'Asia/Tokyo'))\n\
         counts = pa.array([[('a', 1)]], pa.map_(pa.string(), pa.int16()))\n\
         table = pa.table({'id': [1], 'code': ['int g;'], 'at': zoned, 'counts': counts, 'loss': [float('nan')]})\n\
         pq.write_table(table, 'in.parquet')\n\
         pq.write_table(table.append_column('wide', pa.array([1], pa.decimal256(50))), 'wide.parquet')",
    );
    rewrite(&project, "normalise", "out.parquet", &["ingest.path=in.parquet"]).succeeds();
    python(
        "import pyarrow.parquet as pq\n\
         old, new = (pq.read_table(name) for name in ('in.parquet', 'out.parquet'))\n\
         assert (new.schema, repr(new.to_pylist())) == (old.schema, repr(old.to_pylist())), new",
    );
    rewrite(&project, "normalise", "out.parquet", &["ingest.path=wide.parquet"])
        .fails(1, &["\"wide\" is a Decimal256"]);
}
