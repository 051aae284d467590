//! maskloom under the shared replay loop.

use maskloom::{Compiler, Format, Grammar, Options, SchemaError, Tool, ToolChoice, ToolStyle};
use maskloom_replay::{Constraint, Engine, Error, Matcher};

/// A compiler and the way to use it.
pub struct Maskloom {
    /// Serves the whole run.
    pub compiler: Compiler,
    /// Apply to every schema.
    pub options: Options,
    /// Whether to warm each grammar between its first mask and its first step.
    pub warm: bool,
}

impl Maskloom {
    /// With the default options, and nothing warmed.
    pub fn new(compiler: Compiler) -> Maskloom {
        Maskloom { compiler, options: Options::default(), warm: false }
    }

    /// Compiles any constraint of a workload.
    pub fn grammar(&self, constraint: &Constraint) -> Result<Grammar, SchemaError> {
        let format = match constraint {
            Constraint::Schema(text) => return self.compiler.json_schema_with(text, &self.options),
            Constraint::Regex(pattern) => return self.compiler.regex(pattern),
            Constraint::Choice(strings) => return self.compiler.choice(strings),
            Constraint::Reasoning(schema) => {
                maskloom::reasoning("</think>", Format::Schema(schema.clone()))
            }
            Constraint::Tools(tools) => {
                let tools = tools.iter().cloned();
                let tools: Vec<_> = tools
                    .map(|tool| Tool { name: tool.name, parameters: tool.parameters })
                    .collect();
                maskloom::tool_calls(ToolStyle::Hermes, &tools, &ToolChoice::Auto, true)?
            }
        };
        self.compiler.format(&format, &self.options)
    }
}

impl Engine for Maskloom {
    type Grammar = Grammar;

    fn compile(&self, constraint: &Constraint) -> Result<Grammar, Error> {
        Ok(self.grammar(constraint)?)
    }

    fn start<'a>(&'a self, grammar: &'a Grammar) -> impl Matcher + 'a {
        Sequence(grammar.matcher())
    }

    fn while_reading_prompt(&self, grammar: &Grammar) {
        if self.warm {
            grammar.warm();
        }
    }
}

struct Sequence(maskloom::Matcher);

impl Matcher for Sequence {
    fn fill(&mut self, row: &mut [u32]) {
        self.0.fill_mask(row).expect("the row fits the vocabulary");
    }

    fn accept(&mut self, token: u32) -> bool {
        self.0.accept(token).is_ok()
    }

    fn is_complete(&mut self) -> bool {
        self.0.is_complete()
    }

    fn fork(&self) -> Self {
        Sequence(self.0.clone())
    }

    fn rollback(&mut self, count: usize) -> bool {
        self.0.rollback(count).is_ok()
    }

    fn forced_tokens(&mut self) -> Option<usize> {
        Some(self.0.forced_tokens().len())
    }

    fn fill_draft(&mut self, draft: &[u32], rows: &mut [u32]) -> bool {
        self.0.fill_draft_masks(draft, rows).is_ok_and(|allowed| allowed == draft.len())
    }
}
