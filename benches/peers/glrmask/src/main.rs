//! GLRMask under the shared replay loop.
//!
//! Its default strategy is its fastest for steps: a parser DWA wherever one fits. It compiles on
//! every core. It has no rollback, and reads only schemas.

use glrmask::{ConstraintState, Grammar, Vocab};
use maskloom_replay::{Constraint, Engine, Error, Matcher, Workload, peer_main};

struct GlrMask(Vocab);

fn main() -> Result<(), Error> {
    peer_main(|workload: &Workload| {
        let tokens = (0..).zip(workload.tokens.iter().cloned());
        let engine = GlrMask(Vocab::new(tokens.filter(|(_, bytes)| !bytes.is_empty()).collect()));
        // The first compile builds tables for the vocabulary, which no schema should pay for.
        engine.compile(&Constraint::Schema("{}".to_owned()))?;
        Ok(engine)
    })
}

impl Engine for GlrMask {
    type Grammar = glrmask::Constraint;

    fn compile(&self, constraint: &Constraint) -> Result<Self::Grammar, Error> {
        let Constraint::Schema(schema) = constraint else { return Err("not a schema".into()) };
        Ok(Grammar::from_json_schema(schema)?.compile(&self.0)?)
    }

    fn start<'a>(&'a self, grammar: &'a Self::Grammar) -> impl Matcher + 'a {
        Sequence(grammar.start())
    }
}

struct Sequence<'a>(ConstraintState<'a>);

impl Matcher for Sequence<'_> {
    fn fill(&mut self, row: &mut [u32]) {
        self.0.fill_mask(row);
    }

    fn accept(&mut self, token: u32) -> bool {
        self.0.commit_token(token)
    }

    fn is_complete(&mut self) -> bool {
        self.0.is_accepting()
    }

    fn fork(&self) -> Self {
        Sequence(self.0.clone())
    }
}
