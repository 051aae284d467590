//! Cases for the constraints that are not one schema: reasoning, tool calls, patterns, choices.
//!
//! A case is named `feature/n`. The cases of a feature differ, so no engine can reuse a compile.

use anyhow::Result;
use maskloom::Vocabulary;
use maskloom_replay::{Case, Constraint, Instance, Tool};

use crate::encode;

const VARIANTS: usize = 4;

const THOUGHT: &str = "The user wants a table for four on Friday evening. The \"usual\" place is \
    closed then, so I should look nearby, keep the price < 40 a head, and ask for the terrace.\n";

const PATTERNS: [(&str, &str); VARIANTS] = [
    (r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z", "2031-05-17T09:41:07Z"),
    (r"[a-z0-9._]+@[a-z0-9]+(\.[a-z]{2,8})+", "front.desk_2@mail.example.com"),
    (r"([A-Z][a-z]+( [a-z]+)*\. ?){1,5}", "The rain has stopped. We can leave after lunch."),
    (r"Answer: (yes|no)\nReason: [^\n]{1,200}", "Answer: no\nReason: the kitchen closes at nine."),
];

/// The schema of a typical function's arguments; `n` varies its keys and bounds.
pub fn parameters(n: usize) -> String {
    format!(
        r#"{{"type": "object", "properties": {{
            "place_{n}": {{"type": "string"}},
            "guests": {{"type": "integer", "minimum": 1, "maximum": {most}}},
            "date": {{"type": "string", "format": "date"}},
            "seating": {{"enum": ["inside", "terrace", "bar"]}},
            "notes": {{"type": "array", "items": {{"type": "string"}}}}
        }}, "required": ["place_{n}", "guests", "date"], "additionalProperties": false}}"#,
        most = n + 10
    )
    .replace('\n', "")
}

/// A document that is valid under `parameters(n)`.
pub fn arguments(n: usize) -> String {
    let notes = r#"["one guest is vegetarian", "we may be ten minutes late"]"#;
    format!(
        r#"{{"place_{n}": "The Old Mill by the river", "guests": 4, "date": "2031-05-16", "seating": "terrace", "notes": {notes}}}"#
    )
}

/// Every case, with valid outputs.
pub fn cases(vocabulary: &Vocabulary) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (n, (pattern, example)) in PATTERNS.into_iter().enumerate() {
        let thought = format!("{}</think>{}", THOUGHT.repeat(3), arguments(n));
        let variants = [
            ("reasoning", (Constraint::Reasoning(parameters(n)), vec![thought])),
            ("tools-10", tool_calls(10, n)),
            ("tools-100", tool_calls(100, n)),
            ("tools-1000", tool_calls(1000, n)),
            ("regex", (Constraint::Regex(pattern.to_owned()), vec![example.to_owned()])),
            ("choice", choice(n, 1)),
            ("choices", choice(VARIANTS + n, 10)),
        ];
        for (feature, outputs) in variants {
            cases.push(case(vocabulary, format!("{feature}/{n}"), outputs)?);
        }
    }
    Ok(cases)
}

/// A thought and a list of about 8,000 tokens each, for calls whose cost could grow with the output.
pub fn long_cases(vocabulary: &Vocabulary) -> Result<Vec<Case>> {
    let thought = format!("{}</think>{}", THOUGHT.repeat(200), arguments(0));
    let schema = format!(r#"{{"type": "array", "items": {}}}"#, parameters(0));
    let list = format!("[{}]", vec![arguments(0); 135].join(", "));
    let variants = [
        ("thought/0", (Constraint::Reasoning(parameters(0)), vec![thought])),
        ("list/0", (Constraint::Schema(schema), vec![list])),
    ];
    variants.into_iter().map(|(name, outputs)| case(vocabulary, name.to_owned(), outputs)).collect()
}

fn case(
    vocabulary: &Vocabulary,
    name: String,
    (constraint, texts): (Constraint, Vec<String>),
) -> Result<Case> {
    let instance = |text| Ok(Instance { valid: true, tokens: encode(vocabulary, text)? });
    let instances = texts.iter().map(String::as_str).map(instance).collect::<Result<_>>()?;
    Ok(Case { name, constraint, instances })
}

fn tool_calls(count: usize, variant: usize) -> (Constraint, Vec<String>) {
    let ids = count * (variant + 1)..count * (variant + 2);
    let called = ids.start + count / 2;
    let tools = ids.map(|n| Tool { name: format!("book_table_{n}"), parameters: parameters(n) });
    let call = format!(r#"{{"name": "book_table_{called}", "arguments": {}}}"#, arguments(called));
    (
        Constraint::Tools(tools.collect()),
        vec![format!("{THOUGHT}<tool_call>\n{call}\n</tool_call>")],
    )
}

/// Two hundred labels that share prefixes, as those of a taxonomy do, and some different outputs.
fn choice(variant: usize, outputs: usize) -> (Constraint, Vec<String>) {
    let words: Vec<_> = THOUGHT.split(' ').filter(|w| w.chars().all(char::is_lowercase)).collect();
    let word = |index: usize| words[(index + variant) % words.len()];
    let labels: Vec<_> = (0..200).map(|n| format!("{} {} {n}", word(n / 20), word(n))).collect();
    let chosen = (0..outputs).map(|n| labels[(100 + 37 * n) % labels.len()].clone()).collect();
    (Constraint::Choice(labels), chosen)
}
