//! Runs the commands that need no model, as a user would.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const PERSON: &str = r#"{
  "type": "object",
  "properties": {
    "name": {"type": "string", "format": "nickname"},
    "age": {"type": "integer", "minimum": 0, "maximum": 150}
  },
  "required": ["name", "age"],
  "additionalProperties": false
}"#;
const BACK_REFERENCE: &str = "{\n  \"type\": \"string\",\n  \"pattern\": \"(a+)\\\\1\"\n}";

/// A scratch folder to run in, which holds `person.json`.
struct Folder(TempDir);

#[derive(Debug)]
struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with("person.json", PERSON)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_maskloom"));
        command.current_dir(&self.0).args(line.split(' '));
        command
    }

    fn run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code().unwrap(), out, err }
    }
}

impl Run {
    #[track_caller]
    fn succeeds_with(&self, text: &str) -> &Self {
        assert!(self.code == 0 && self.out.contains(text), "{self:#?}");
        self
    }

    #[track_caller]
    fn fails_with(&self, text: &str) -> &Self {
        assert!(self.code == 1 && self.err.contains(text), "{self:#?}");
        self
    }

    fn documents(&self) -> Vec<Value> {
        self.succeeds_with("\n")
            .out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

#[test]
fn check_lists_annotations() {
    let run = Folder::new().run("check --schema person.json");
    run.succeeds_with("annotation: #/properties/name/format: ").succeeds_with("ok: person.json");
    assert_eq!(run.err, "");
}

#[test]
fn check_points_at_the_line_at_fault() {
    let saved = format!("\u{feff}{}", BACK_REFERENCE.replace('\n', "\r\n"));
    let folder = Folder::new().with("s.json", saved).with("comma.json", "{\"é\": 1,}");
    let run = folder.run("check --schema s.json");
    run.fails_with("error: s.json:3:14: #/pattern: ");
    run.fails_with("\n 3 |   \"pattern\": \"(a+)\\\\1\"\n   |              ^\n");
    assert_eq!(run.out, "");
    folder.run("check --schema comma.json").fails_with("comma.json:1:9: ");
    folder.run("check --schema s.json --strict false").succeeds_with("dropped: #/pattern: ");
}

#[test]
fn unreadable_files_are_named() {
    let folder = Folder::new().with("utf16.json", b"\xff\xfe{\0}\0").with("empty.json", "");
    folder.run("check --schema none.json").fails_with("cannot read none.json");
    folder.run("check --schema utf16.json").fails_with("utf16.json must be saved as UTF-8");
    folder.run("check --schema empty.json").fails_with("empty.json:1:1: ");
    folder.run("sample --schema person.json --tokenizer person.json").fails_with("not a Hugging");
    assert_eq!(folder.run("check --schema person.json --whitespace wide").code, 2);
}

#[test]
fn a_reference_needs_its_document() {
    let folder = Folder::new().with("s.json", r#"{"$ref": "https://example.com/person?v=1"}"#);
    folder.run("check --schema s.json").fails_with("#/$ref");
    let run =
        folder.run("sample --schema s.json --document https://example.com/person?v=1=person.json");
    assert!(run.documents()[0]["age"].is_u64());
}

#[test]
fn the_subset_reading_shows_what_it_drops() {
    let folder = Folder::new().with("s.json", "{\"enum\": [\n\t\"a  b\"\n], \"not\": {}}");
    folder.run("check --schema s.json").fails_with("s.json");
    folder.run("check --schema s.json --reading subset").succeeds_with("dropped: #/not: ");
    let run = folder.run("subset --schema s.json");
    assert_eq!(run.documents(), [json!({"enum": ["a  b"]})]);
    assert!(run.err.starts_with("dropped: #/not: "), "{run:?}");
}

#[test]
fn trace_shows_each_token_of_a_file_as_editors_save_it() {
    let text = "\u{feff}{\r\n  \"name\": \"🦀\",\r\n  \"age\": 36\r\n}\r\n";
    let run = Folder::new().with("t.json", text).run("trace --schema person.json t.json");
    run.succeeds_with("`name`\n")
        .succeeds_with("`\\xf0\\x9f`\n")
        .succeeds_with("      1  (end)\nok: ");
}

#[test]
fn trace_says_where_and_why_a_text_is_stopped() {
    let folder = Folder::new()
        .with("old.json", "{\"name\": \"Ada\",\n\"age\": 151}")
        .with("short.json", r#"{"name": "Ada""#)
        .with("turned.json", r#"{"age": 36, "name": "Ada"}"#);
    let run = folder.run("trace --schema person.json old.json");
    run.fails_with("old.json:2:10: `1` is not allowed here; expected ");
    assert!(run.out.ends_with("`151`  <- stopped\n") && !run.err.contains("note"), "{run:?}");
    folder.run("trace --schema person.json short.json").fails_with("1:15: the text ends too early");
    folder
        .run("trace --schema person.json turned.json")
        .fails_with("turned.json:1:3: ")
        .fails_with("gets further with `--key-order any`");
    folder.run("trace --schema person.json turned.json --key-order any").succeeds_with("ok: ");
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let schema = r#"{"\u001b[2J\nok": 1, "type": "string"}"#;
    let folder =
        Folder::new().with("s.json", schema).with("t\x1b.txt", "\"\u{9b}\u{202e}\x1b[2J\"");
    for line in
        ["check --schema s.json", "subset --schema s.json", "trace --schema s.json t\x1b.txt"]
    {
        let run = folder.run(line);
        let shown = run.out + &run.err;
        assert!(shown.contains("\\u001b"), "{shown}");
        assert!(!shown.contains(['\x1b', '\u{9b}', '\u{202e}']), "{shown:?}");
    }
}

#[test]
fn sample_writes_one_valid_document_on_each_line() {
    let folder = Folder::new();
    let line = "sample --schema person.json --count 30 --whitespace flexible --seed";
    let documents = folder.run(&format!("{line} 1")).documents();
    assert_eq!(documents.len(), 30);
    for person in &documents {
        assert!(person["name"].is_string() && person["age"].as_f64().unwrap() <= 150.0, "{person}");
    }
    assert_eq!(folder.run(&format!("{line} 1")).documents(), documents);
    assert_ne!(folder.run(&format!("{line} 2")).documents(), documents);
}

/// A model folder whose tokens are single bytes.
fn with_byte_model(folder: Folder) -> Folder {
    let pieces = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
    let tokenizer = json!({
        "added_tokens": [{"id": 256, "content": "</s>", "special": true}],
        "decoder": {"type": "ByteFallback"},
        "model": {"vocab": pieces.zip(0..).collect::<Value>()},
    });
    folder
        .with("model/tokenizer.json", tokenizer.to_string())
        .with("model/config.json", r#"{"eos_token_id": 256, "vocab_size": 320}"#)
}

#[test]
fn sample_keeps_to_the_budget_in_the_given_tokenizer() {
    let folder = with_byte_model(Folder::new());
    for tokenizer in ["model", "model/tokenizer.json", "model --end-token 256"] {
        let line = format!("sample --schema person.json --count 20 --tokenizer {tokenizer}");
        let run = folder.run(&format!("{line} --max-tokens 24"));
        assert_eq!(run.documents().len(), 20);
        assert!(run.out.lines().all(|line| line.len() < 24), "{run:?}");
        // The 19 bytes of {"name":"","age":0}, and the end token.
        folder.run(&format!("{line} --max-tokens 5")).fails_with("20");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = with_byte_model(Folder::new());
    let mut command =
        folder.command("sample --schema person.json --tokenizer model --count 100000000");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn bench_times_a_folder_and_reports_what_it_cannot() {
    let folder = with_byte_model(Folder::new())
        .with("refused.json", BACK_REFERENCE)
        .with("corpus.json", r#"{"schema": {"const": null}, "tests": []}"#);
    let run = folder.run("bench . --tokenizer model --count 3 --whitespace compact");
    run.succeeds_with("person.json\n").succeeds_with("total, 2 of 3 schemas\n");
    assert!(run.err.contains("refused.json:3:14: "), "{run:?}");
    let columns: Vec<_> = run.out.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!((columns[1], columns[6]), ("15", "./corpus.json"), "three times `null` and the end");
    folder.run("bench refused.json --tokenizer model").fails_with("#/pattern");
}
