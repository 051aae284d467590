// Asks a GGUF model for JSON that is valid under a schema, through llama.cpp's sampler chain.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "maskloom_sampler.h"

enum { CONTEXT_TOKENS = 2048, MAX_TOKENS = 256, TEXT_BYTES = 32768 };

static void log_errors(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

// Appends the tokens of `text`, and says whether they fit beside the answer.
static bool append(const struct llama_vocab *vocab, const char *text, size_t length, bool markup,
                   llama_token *tokens, int32_t *count) {
    int32_t room = CONTEXT_TOKENS - MAX_TOKENS - *count;
    int32_t added = llama_tokenize(vocab, text, length, tokens + *count, room, *count == 0, markup);
    *count += added;
    return added >= 0;
}

// The user's words are tokenized apart from the chat template, so that they cannot spell its markup.
static bool read_prompt(const struct llama_model *model, const char *words, llama_token *tokens,
                        int32_t *count) {
    static char chat[TEXT_BYTES];
    const char *slot = "{maskloom-prompt}";
    struct llama_chat_message message = {.role = "user", .content = slot};
    const char *template = llama_model_chat_template(model, NULL);
    llama_chat_apply_template(template, &message, 1, true, chat, sizeof chat - 1);
    const char *middle = strstr(chat, slot);
    if (!middle) return false;
    const char *rest = middle + strlen(slot);
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    return append(vocab, chat, middle - chat, true, tokens, count) &&
           append(vocab, words, strlen(words), false, tokens, count) &&
           append(vocab, rest, strlen(rest), true, tokens, count);
}

static bool generate(struct llama_model *model, struct llama_sampler *chain, const char *words) {
    llama_token prompt[CONTEXT_TOKENS];
    int32_t prompt_count = 0;
    if (!read_prompt(model, words, prompt, &prompt_count)) {
        fputs("the prompt is too long, or llama.cpp does not know the chat template\n", stderr);
        return false;
    }
    struct llama_context_params settings = llama_context_default_params();
    settings.n_ctx = settings.n_batch = CONTEXT_TOKENS;
    const char *threads = getenv("LLAMA_ARG_THREADS");
    if (threads) settings.n_threads = settings.n_threads_batch = atoi(threads);
    struct llama_context *context = llama_init_from_model(model, settings);
    if (!context) return false;

    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    struct llama_batch batch = llama_batch_get_one(prompt, prompt_count);
    llama_token token;
    bool finished = false;
    while (!finished && llama_decode(context, batch) == 0) {
        token = llama_sampler_sample(chain, context, -1);
        finished = llama_vocab_is_eog(vocab, token);
        static char piece[TEXT_BYTES];
        int32_t length = llama_token_to_piece(vocab, token, piece, sizeof piece, 0, false);
        if (length > 0) fwrite(piece, 1, length, stdout);
        fflush(stdout);
        batch = llama_batch_get_one(&token, 1);
    }
    putchar('\n');
    llama_free(context);
    return finished;
}

static struct llama_sampler *constrain(const struct llama_model *model, const char *schema) {
    maskloom_compiler *compiler = maskloom_llama_compiler(llama_model_get_vocab(model));
    if (!compiler) return NULL;
    maskloom_options options = {.unlisted_keys_where_asked = true};
    maskloom_grammar *grammar = NULL;
    maskloom_error *error = maskloom_compiler_json_schema(compiler, schema, &options, &grammar);
    struct llama_sampler *sampler =
        maskloom_llama_failed(error) ? NULL : maskloom_llama_sampler(grammar, MAX_TOKENS);
    maskloom_grammar_free(grammar);
    maskloom_compiler_free(compiler);
    return sampler;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s MODEL.gguf SCHEMA_TEXT PROMPT\n", argv[0]);
        return 2;
    }
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    struct llama_sampler *sampler = model ? constrain(model, argv[2]) : NULL;
    bool done = false;
    if (sampler) {
        struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
        llama_sampler_chain_add(chain, sampler);
        llama_sampler_chain_add(chain, llama_sampler_init_greedy());
        done = generate(model, chain, argv[3]);
        if (maskloom_llama_budget_shaped(sampler)) {
            fprintf(stderr, "the answer was shortened to fit in %d tokens\n", MAX_TOKENS);
        }
        llama_sampler_free(chain);
    }
    llama_model_free(model);
    llama_backend_free();
    return done ? 0 : 1;
}
