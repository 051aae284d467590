// A llama.cpp sampler that keeps a model's output inside a maskloom grammar.
#ifndef MASKLOOM_SAMPLER_H
#define MASKLOOM_SAMPLER_H

#include <llama.h>
#include <maskloom.h>

#ifdef __cplusplus
extern "C" {
#endif

// Makes the compiler for a model, once. Returns NULL after printing why it cannot.
maskloom_compiler *maskloom_llama_compiler(const struct llama_vocab *vocab);

// Makes a sampler to put first in a chain. Unless `max_tokens` is 0, it closes the document within
// that many tokens. Returns NULL after printing why it cannot.
struct llama_sampler *maskloom_llama_sampler(const maskloom_grammar *grammar, size_t max_tokens);

// Whether `max_tokens` may have shortened the output.
bool maskloom_llama_budget_shaped(const struct llama_sampler *sampler);

// Prints and frees the error, if there is one, and says whether there was.
bool maskloom_llama_failed(maskloom_error *error);

#ifdef __cplusplus
}
#endif

#endif
