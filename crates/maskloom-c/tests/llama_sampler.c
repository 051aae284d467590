// The example's sampler through llama.cpp's own sampler calls. It reads only the model's vocabulary.
#include <math.h>

#include "../examples/llama/maskloom_sampler.h"
#include "check.h"

static const struct llama_vocab *vocab;

static llama_token token_of(const char *text) {
    llama_token token;
    CHECK(llama_tokenize(vocab, text, strlen(text), &token, 1, false, true) == 1);
    return token;
}

static bool keeps(struct llama_sampler *sampler, const char *text) {
    llama_token_data candidate = {.id = token_of(text), .logit = 1};
    llama_sampler_apply(sampler, &(llama_token_data_array){.data = &candidate, .size = 1});
    return candidate.logit != -INFINITY;
}

static void quiet(enum ggml_log_level level, const char *text, void *unused) {
    (void)level, (void)text, (void)unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    llama_log_set(quiet, NULL);
    struct llama_model_params settings = llama_model_default_params();
    settings.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(argv[1], settings);
    CHECK(model);
    vocab = llama_model_get_vocab(model);
    maskloom_compiler *compiler = maskloom_llama_compiler(vocab);
    maskloom_grammar *grammar;
    OK(maskloom_compiler_json_schema(compiler, "{\"type\": \"string\"}", NULL, &grammar));
    struct llama_sampler *sampler = maskloom_llama_sampler(grammar, 4);

    for (int round = 0; round < 2; round++) {
        CHECK(keeps(sampler, "\"") && !keeps(sampler, "hello"));
        llama_sampler_accept(sampler, token_of("\""));
        CHECK(keeps(sampler, "hello") && !keeps(sampler, "<|im_start|>"));
        struct llama_sampler *fork = llama_sampler_clone(sampler);
        llama_sampler_accept(sampler, token_of("hello"));
        CHECK(keeps(fork, "hello") && !keeps(sampler, "hello"));
        CHECK(maskloom_llama_budget_shaped(sampler));
        llama_sampler_free(fork);
        CHECK(!keeps(sampler, "<|im_end|>"));
        llama_sampler_accept(sampler, token_of("\""));
        CHECK(keeps(sampler, "<|im_end|>"));
        llama_sampler_reset(sampler);
    }

    llama_sampler_free(sampler);
    maskloom_grammar_free(grammar);
    maskloom_compiler_free(compiler);
    llama_model_free(model);
    puts("c-llama: 1 passed, 0 failed");
}
