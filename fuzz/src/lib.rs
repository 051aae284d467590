//! What the targets share. Any input may be refused; none may panic, hang or give a dead end.

use std::sync::LazyLock;

use maskloom::{Compiler, Grammar, Token, Vocabulary};

const STEPS: usize = 24;

/// A compiler for every single byte, and a few tokens that span JSON's structure.
pub static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    let bytes = (0..=u8::MAX).map(|byte| vec![byte]);
    let longer = ["{\"", "\":", "\",\"", "\"}", "\"]", "ab", "10", "é", "\\n"].map(Vec::from);
    let tokens = [Token::Special("<end>".to_owned())].into_iter();
    let vocabulary =
        Vocabulary::from_tokens(tokens.chain(bytes.chain(longer).map(Token::Text)), &[0]);
    Compiler::with_cache_limit(vocabulary.expect("every byte has a token"), 16 << 20)
});

/// Takes a few steps, steered by `input`, and checks each mask against the slow reference.
pub fn walk(grammar: &Grammar, input: &[u8]) {
    let vocabulary = grammar.vocabulary();
    let mut matcher = grammar.matcher();
    let [mut fast, mut slow] = [0, 1].map(|word| vec![word; vocabulary.mask_words()]);
    for &choice in input.iter().rev().take(STEPS) {
        matcher.fill_mask(&mut fast).expect("the row fits");
        matcher.fill_mask_slowly(&mut slow).expect("the row fits");
        assert_eq!(fast, slow, "the masks differ after {:?}", matcher.tokens());
        let allowed = (0..vocabulary.width()).filter(|id| fast[id / 32] >> (id % 32) & 1 == 1);
        let token = allowed.cycle().nth(choice.into()).expect("no mask is empty");
        matcher.accept(token as u32).expect("the mask allows it");
    }
}
