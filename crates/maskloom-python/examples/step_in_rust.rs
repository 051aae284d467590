//! The Rust half of `python/benches/step.py`: replays the same tokens with no Python in between.
//!
//! The arguments are a `tokenizer.json` and its end token. Each input line is a schema, then a tab
//! before each document's token ids. The reply is the nanoseconds that the steps took.

use std::error::Error;
use std::io;
use std::time::Instant;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, tokenizer, end] = &arguments[..] else {
        return Err("usage: step_in_rust TOKENIZER_JSON END_TOKEN".into());
    };
    let vocabulary = maskloom::Vocabulary::from_file(tokenizer, &[end.parse()?])?;
    let mut row = vec![0; vocabulary.mask_words()];
    let compiler = maskloom::Compiler::new(vocabulary);
    for line in io::stdin().lines() {
        let line = line?;
        let mut fields = line.split('\t');
        let grammar = compiler.json_schema(fields.next().unwrap_or_default())?;
        let mut nanoseconds = 0;
        for document in fields {
            let tokens: Vec<u32> = document.split(' ').map(str::parse).collect::<Result<_, _>>()?;
            let mut matcher = grammar.matcher();
            let start = Instant::now();
            for token in tokens {
                matcher.fill_mask(&mut row)?;
                matcher.accept(token)?;
            }
            nanoseconds += start.elapsed().as_nanos();
        }
        println!("{nanoseconds}");
    }
    Ok(())
}
