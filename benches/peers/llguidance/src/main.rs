//! llguidance under the shared replay loop, with the token slices that it recommends.

use llguidance::ParserFactory;
use llguidance::api::TopLevelGrammar;
use maskloom_replay::{Constraint, Engine, Error, Matcher, Tool, Workload, peer_main};
use serde_json::json;
use toktrie_hf_tokenizers::ByteTokenizer;

struct LlGuidance(ParserFactory);

fn main() -> Result<(), Error> {
    peer_main(|workload: &Workload| {
        let mut tokenizer = ByteTokenizer::from_file(&workload.tokenizer)?;
        tokenizer.set_eos_token(workload.end_token);
        let mut factory = ParserFactory::new_simple(&tokenizer.into_tok_env(None)?)?;
        factory.quiet();
        Ok(LlGuidance(factory))
    })
}

impl Engine for LlGuidance {
    type Grammar = llguidance::Matcher;

    fn compile(&self, constraint: &Constraint) -> Result<Self::Grammar, Error> {
        let grammar = match constraint {
            Constraint::Schema(text) => {
                TopLevelGrammar::from_json_schema(serde_json::from_str(text)?)
            }
            Constraint::Regex(pattern) => TopLevelGrammar::from_regex(pattern),
            Constraint::Choice(strings) => {
                let literals: Vec<_> = strings.iter().map(|text| json!(text).to_string()).collect();
                TopLevelGrammar::from_lark(format!("start: ANY\nANY: {}", literals.join(" | ")))
            }
            Constraint::Reasoning(schema) => TopLevelGrammar::from_lark(format!(
                "start: thought answer\nthought[lazy]: /(?s:.*)/ \"</think>\"\nanswer: %json {schema}"
            )),
            Constraint::Tools(tools) => TopLevelGrammar::from_lark(tool_calls(tools)),
        };
        Ok(llguidance::Matcher::new(Ok(self.0.create_parser(grammar)?)))
    }

    /// A plain clone shares the lexer's cache, so later instances gain from earlier ones.
    fn start<'a>(&'a self, grammar: &'a Self::Grammar) -> impl Matcher + 'a {
        Sequence(grammar.clone())
    }
}

/// The grammar that llguidance's Python package builds from structural tags.
fn tool_calls(tools: &[Tool]) -> String {
    let call = |Tool { name, parameters }: &Tool| {
        let begin = json!(format!("\n{{\"name\": \"{name}\", \"arguments\": "));
        format!("{begin} %json {parameters} \"}}\\n</tool_call>\"")
    };
    format!(
        "start: (trigger call)* TEXT\nTEXT: /(?s:.*)/\ntrigger[lazy]: TEXT \"<tool_call>\"\ncall: {}",
        tools.iter().map(call).collect::<Vec<_>>().join("\n  | ")
    )
}

struct Sequence(llguidance::Matcher);

impl Matcher for Sequence {
    fn fill(&mut self, row: &mut [u32]) {
        match self.0.compute_mask_or_eos() {
            Ok(mask) => row.copy_from_slice(&mask.as_slice()[..row.len()]),
            Err(_) => row.fill(0),
        }
    }

    fn accept(&mut self, token: u32) -> bool {
        self.0.consume_token(token).is_ok()
    }

    fn is_complete(&mut self) -> bool {
        self.0.is_accepting().unwrap_or(false)
    }

    fn fork(&self) -> Self {
        Sequence(self.0.clone())
    }

    fn rollback(&mut self, count: usize) -> bool {
        self.0.rollback(count).is_ok()
    }

    fn forced_tokens(&mut self) -> Option<usize> {
        Some(self.0.compute_ff_tokens().len())
    }
}
