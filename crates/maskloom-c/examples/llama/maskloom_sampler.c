#include "maskloom_sampler.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// llama.cpp's callbacks cannot fail, so running out of memory aborts, as it does in llama.cpp.
static void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) abort();
    return memory;
}

bool maskloom_llama_failed(maskloom_error *error) {
    if (!error) return false;
    fprintf(stderr, "maskloom: %s\n", maskloom_error_message(error));
    maskloom_error_free(error);
    return true;
}

static maskloom_token read_token(const struct llama_vocab *vocab, llama_token id) {
    enum llama_token_attr kind = llama_vocab_get_attr(vocab, id);
    if (kind & LLAMA_TOKEN_ATTR_UNUSED) return (maskloom_token){0};
    // Given no room, llama.cpp answers with minus the length.
    int32_t length = -llama_token_to_piece(vocab, id, NULL, 0, 0, true);
    char *bytes = zeroed(length, 1);
    llama_token_to_piece(vocab, id, bytes, length, 0, true);
    bool special = kind & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN);
    return (maskloom_token){.bytes = bytes, .length = length, .special = special};
}

maskloom_compiler *maskloom_llama_compiler(const struct llama_vocab *vocab) {
    llama_token count = llama_vocab_n_tokens(vocab);
    maskloom_token *tokens = zeroed(count, sizeof *tokens);
    uint32_t *ends = zeroed(count, sizeof *ends);
    size_t end_count = 0;
    for (llama_token id = 0; id < count; id++) {
        tokens[id] = read_token(vocab, id);
        if (llama_vocab_is_eog(vocab, id)) ends[end_count++] = id;
    }

    maskloom_vocabulary *vocabulary = NULL;
    maskloom_compiler *compiler = NULL;
    maskloom_error *error =
        maskloom_vocabulary_from_tokens(tokens, count, ends, end_count, &vocabulary);
    if (!error) error = maskloom_compiler_new(vocabulary, &compiler);
    maskloom_llama_failed(error);

    maskloom_vocabulary_free(vocabulary);
    for (llama_token id = 0; id < count; id++) free((void *)tokens[id].bytes);
    free(tokens);
    free(ends);
    return compiler;
}

typedef struct {
    maskloom_matcher *matcher;
    size_t max_tokens;
    size_t words;
    uint32_t mask[];
} state;

static struct llama_sampler *wrap(maskloom_matcher *matcher, size_t words, size_t max_tokens);

static maskloom_error *start_budget(maskloom_matcher *matcher, size_t max_tokens) {
    return max_tokens ? maskloom_matcher_set_budget(matcher, max_tokens) : NULL;
}

static const char *on_name(const struct llama_sampler *sampler) {
    (void)sampler;
    return "maskloom";
}

// The candidates may be any of the tokens, in any order.
static void on_apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    state *self = sampler->ctx;
    maskloom_error *error = maskloom_matcher_fill_mask(self->matcher, self->mask, self->words);
    if (maskloom_llama_failed(error)) abort();
    for (size_t i = 0; i < candidates->size; i++) {
        uint32_t id = candidates->data[i].id;
        if (id / 32 >= self->words || !(self->mask[id / 32] >> id % 32 & 1)) {
            candidates->data[i].logit = -INFINITY;
        }
    }
    candidates->sorted = false;
}

static void on_accept(struct llama_sampler *sampler, llama_token token) {
    state *self = sampler->ctx;
    maskloom_llama_failed(maskloom_matcher_accept(self->matcher, token));
}

static void on_reset(struct llama_sampler *sampler) {
    state *self = sampler->ctx;
    maskloom_matcher_reset(self->matcher);
    maskloom_llama_failed(start_budget(self->matcher, self->max_tokens));
}

static struct llama_sampler *on_clone(const struct llama_sampler *sampler) {
    const state *self = sampler->ctx;
    maskloom_matcher *fork = NULL;
    if (maskloom_llama_failed(maskloom_matcher_clone(self->matcher, &fork))) abort();
    return wrap(fork, self->words, self->max_tokens);
}

static void on_free(struct llama_sampler *sampler) {
    state *self = sampler->ctx;
    maskloom_matcher_free(self->matcher);
    free(self);
}

static struct llama_sampler *wrap(maskloom_matcher *matcher, size_t words, size_t max_tokens) {
    static struct llama_sampler_i callbacks = {
        .name = on_name,
        .accept = on_accept,
        .apply = on_apply,
        .reset = on_reset,
        .clone = on_clone,
        .free = on_free,
    };
    state *self = zeroed(1, sizeof *self + words * sizeof *self->mask);
    self->matcher = matcher;
    self->max_tokens = max_tokens;
    self->words = words;
    return llama_sampler_init(&callbacks, self);
}

struct llama_sampler *maskloom_llama_sampler(const maskloom_grammar *grammar, size_t max_tokens) {
    maskloom_matcher *matcher = NULL;
    maskloom_error *error = maskloom_matcher_new(grammar, &matcher);
    if (!error) error = start_budget(matcher, max_tokens);
    if (maskloom_llama_failed(error)) {
        maskloom_matcher_free(matcher);
        return NULL;
    }
    return wrap(matcher, maskloom_grammar_mask_words(grammar), max_tokens);
}

bool maskloom_llama_budget_shaped(const struct llama_sampler *sampler) {
    const state *self = sampler->ctx;
    return maskloom_matcher_budget_shaped(self->matcher);
}
