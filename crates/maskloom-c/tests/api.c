// The C interface as a host uses it, over a vocabulary in which token `b` is the byte `b`.
#include <math.h>

#include "check.h"

enum { TRUE_TOKEN = 256, END, UNUSED, TOKENS, WORDS = (TOKENS + 31) / 32 };

static const char *FLAG = "{\"type\": \"object\", \"properties\": {\"ok\": {\"type\": \"boolean\"}},"
                          " \"required\": [\"ok\"], \"additionalProperties\": false}";

static maskloom_vocabulary *vocabulary;
static maskloom_compiler *compiler;

static void set_up(void) {
    char bytes[256];
    maskloom_token tokens[TOKENS] = {0};
    for (int byte = 0; byte < 256; byte++) {
        bytes[byte] = (char)byte;
        tokens[byte] = (maskloom_token){.bytes = &bytes[byte], .length = 1};
    }
    tokens[TRUE_TOKEN] = (maskloom_token){.bytes = "true", .length = 4};
    tokens[END] = (maskloom_token){.bytes = "<end>", .length = 5, .special = true};
    OK(maskloom_vocabulary_from_tokens(tokens, TOKENS, (uint32_t[]){END}, 1, &vocabulary));
    OK(maskloom_compiler_new(vocabulary, &compiler));
}

static bool has(const uint32_t *row, uint32_t token) { return row[token / 32] >> token % 32 & 1; }

static int count(const uint32_t *row) {
    int allowed = 0;
    for (uint32_t token = 0; token < WORDS * 32; token++) allowed += has(row, token);
    return allowed;
}

// Frees the grammar, which its matcher must outlive.
static maskloom_matcher *start(maskloom_grammar *grammar) {
    maskloom_matcher *matcher;
    OK(maskloom_matcher_new(grammar, &matcher));
    maskloom_grammar_free(grammar);
    return matcher;
}

static maskloom_grammar *compile(const char *schema, maskloom_options options) {
    maskloom_grammar *grammar;
    OK(maskloom_compiler_json_schema(compiler, schema, &options, &grammar));
    return grammar;
}

static maskloom_matcher *compact_flag(void) {
    return start(compile(FLAG, (maskloom_options){.whitespace = MASKLOOM_WHITESPACE_COMPACT}));
}

static bool feed(maskloom_matcher *matcher, const char *text) {
    for (; *text; text++) {
        if (!maskloom_matcher_allows(matcher, (uint8_t)*text)) return false;
        OK(maskloom_matcher_accept(matcher, (uint8_t)*text));
    }
    return true;
}

// Whether the grammar takes `good` whole and not `bad`. Frees it.
static bool tells_apart(maskloom_grammar *grammar, const char *good, const char *bad) {
    maskloom_matcher *matcher = start(grammar);
    bool takes_good = feed(matcher, good) && maskloom_matcher_is_complete(matcher);
    maskloom_matcher_reset(matcher);
    bool takes_bad = feed(matcher, bad) && maskloom_matcher_is_complete(matcher);
    maskloom_matcher_free(matcher);
    return takes_good && !takes_bad;
}

static void masks_follow_a_document(void) {
    maskloom_matcher *matcher = compact_flag();
    uint32_t row[WORDS];
    CHECK(feed(matcher, "{\"ok\":"));
    OK(maskloom_matcher_fill_mask(matcher, row, WORDS));
    CHECK(count(row) == 3 && has(row, 't') && has(row, 'f') && has(row, TRUE_TOKEN));
    FAILS(maskloom_matcher_accept(matcher, END), REFUSED, "257");
    FAILS(maskloom_matcher_accept(matcher, UINT32_MAX), REFUSED, "");
    OK(maskloom_matcher_accept(matcher, TRUE_TOKEN));
    CHECK(feed(matcher, "}") && maskloom_matcher_is_complete(matcher));
    CHECK(!maskloom_matcher_is_finished(matcher));
    OK(maskloom_matcher_accept(matcher, END));
    CHECK(maskloom_matcher_is_finished(matcher));
    maskloom_matcher_free(matcher);
}

static void forks_and_rollbacks_are_independent(void) {
    maskloom_matcher *matcher = compact_flag(), *fork;
    CHECK(feed(matcher, "{\"ok\":f"));
    OK(maskloom_matcher_clone(matcher, &fork));
    OK(maskloom_matcher_rollback(matcher, 1));
    FAILS(maskloom_matcher_rollback(matcher, 99), MATCH, "");
    CHECK(feed(matcher, "true}") && feed(fork, "alse}"));
    maskloom_matcher_free(matcher);
    maskloom_matcher_free(fork);
}

static void drafts_fill_a_row_each(void) {
    maskloom_matcher *matcher = compact_flag();
    uint32_t draft[] = {'{', '"', 'x'}, rows[4][WORDS];
    size_t allowed;
    OK(maskloom_matcher_check_draft(matcher, draft, 3, &allowed));
    CHECK(allowed == 2);
    OK(maskloom_matcher_fill_draft_masks(matcher, draft, 3, (uint32_t *)rows, 4 * WORDS, &allowed));
    CHECK(allowed == 2 && has(rows[0], '{') && has(rows[2], 'o') && count(rows[3]) == 0);

    uint32_t nodes[] = {'[', '{', '"'};
    int32_t parents[] = {-1, -1, 1}, cycle[] = {-1, 2, 1};
    OK(maskloom_matcher_fill_tree_masks(matcher, nodes, parents, 3, (uint32_t *)rows, 4 * WORDS));
    CHECK(count(rows[1]) == 0 && has(rows[2], '"') && has(rows[3], 'o'));
    FAILS(maskloom_matcher_fill_tree_masks(matcher, nodes, cycle, 3, (uint32_t *)rows, 4 * WORDS),
          MATCH, "");
    maskloom_matcher_free(matcher);
}

static void forced_text_is_cut_to_the_room_given(void) {
    maskloom_matcher *matcher = compact_flag();
    uint8_t bytes[16];
    uint32_t tokens[16];
    size_t length;
    OK(maskloom_matcher_forced_bytes(matcher, bytes, sizeof bytes, &length));
    CHECK(length == 6 && !memcmp(bytes, "{\"ok\":", 6));
    OK(maskloom_matcher_forced_bytes(matcher, bytes, 2, &length));
    CHECK(length == 2);
    OK(maskloom_matcher_forced_tokens(matcher, tokens, 16, &length));
    for (size_t i = 0; i < length; i++) CHECK(tokens[i] == (uint32_t) "{\"ok\":"[i]);
    maskloom_matcher_free(matcher);
}

static void a_budget_closes_the_document(void) {
    maskloom_matcher *matcher = start(compile("{\"type\": \"string\"}", (maskloom_options){0}));
    uint32_t row[WORDS];
    FAILS(maskloom_matcher_set_budget(matcher, 2), BUDGET, "3");
    OK(maskloom_matcher_set_budget(matcher, 5));
    CHECK(feed(matcher, "\"ab"));
    OK(maskloom_matcher_fill_mask(matcher, row, WORDS));
    CHECK(count(row) == 1 && has(row, '"') && maskloom_matcher_budget_shaped(matcher));
    maskloom_matcher_free(matcher);
}

static void a_batch_fills_and_applies(void) {
    maskloom_matcher *matchers[] = {compact_flag(), compact_flag()};
    uint32_t rows[2][WORDS];
    CHECK(feed(matchers[1], "{"));
    OK(maskloom_fill_masks(matchers, 2, (uint32_t *)rows, WORDS));
    CHECK(count(rows[0]) == 1 && has(rows[0], '{') && count(rows[1]) == 1 && has(rows[1], '"'));
    maskloom_matcher *twice[] = {matchers[0], matchers[0]}, *hole[] = {matchers[0], NULL};
    FAILS(maskloom_fill_masks(twice, 2, (uint32_t *)rows, WORDS), ARGUMENT, "twice");
    FAILS(maskloom_fill_masks(hole, 2, (uint32_t *)rows, WORDS), ARGUMENT, "NULL");
    FAILS(maskloom_fill_masks(matchers, 2, (uint32_t *)rows, SIZE_MAX), ARGUMENT, "rows");

    float logits[TOKENS] = {0};
    OK(maskloom_apply_mask(logits, TOKENS, rows[0], WORDS));
    for (int token = 0; token < TOKENS; token++) {
        CHECK(logits[token] == (token == '{' ? 0 : -INFINITY));
    }
    maskloom_matcher_free(matchers[0]);
    maskloom_matcher_free(matchers[1]);
}

static void each_kind_of_grammar_compiles(void) {
    maskloom_grammar *grammar;
    OK(maskloom_compiler_json_object(compiler, &grammar));
    maskloom_grammar_warm(grammar);
    CHECK(maskloom_grammar_mask_words(grammar) == WORDS);
    CHECK(tells_apart(grammar, "{\"a\": [1]}", "[1]"));
    OK(maskloom_compiler_regex(compiler, "[0-9]{2}", &grammar));
    CHECK(tells_apart(grammar, "42", "4"));
    OK(maskloom_compiler_choice(compiler, (const char *[]){"yes", "no"}, 2, &grammar));
    CHECK(tells_apart(grammar, "no", "nos"));
    const char *tag = "{\"triggers\": [\"<f\"], \"structures\": [{\"begin\": \"<f>\","
                      " \"schema\": {\"type\": \"null\"}, \"end\": \"</f>\"}]}";
    OK(maskloom_compiler_structural_tag(compiler, tag, NULL, &grammar));
    CHECK(tells_apart(grammar, "so <f>null</f>", "so <f>1</f>"));

    OK(maskloom_compiler_reasoning(compiler, "</think>", FLAG, NULL, &grammar));
    maskloom_matcher *matcher = start(grammar);
    maskloom_matcher_set_thinking_budget(matcher, 2);
    CHECK(feed(matcher, "hm") && !feed(matcher, "m") && feed(matcher, "</think>{\"ok\":true}"));
    maskloom_matcher_free(matcher);
}

static void each_option_has_its_effect(void) {
    const char *pair = "{\"properties\": {\"a\": {}, \"b\": {}}, \"required\": [\"a\", \"b\"]}";
    const char *ab = "{\"a\": 1, \"b\": 2}", *ba = "{\"b\": 2, \"a\": 1}";
    CHECK(tells_apart(compile(pair, (maskloom_options){0}), ab, ba));
    CHECK(tells_apart(compile(pair, (maskloom_options){.any_key_order = true}), ba, "{}"));
    CHECK(tells_apart(compile(pair, (maskloom_options){.whitespace = MASKLOOM_WHITESPACE_SPACED}),
                      ab, "{\"a\":1,\"b\":2}"));
    CHECK(tells_apart(compile(pair, (maskloom_options){.unlisted_keys_where_asked = true}), ab,
                      "{\"a\": 1, \"b\": 2, \"c\": 3}"));

    const char *one = "{\"type\": \"integer\", \"const\": 1}";
    CHECK(tells_apart(compile(one, (maskloom_options){.draft = 4}), "2", "null"));
    CHECK(tells_apart(compile(one, (maskloom_options){.subset_reading = true}), "2", "null"));
    const char *date = "{\"type\": \"string\", \"format\": \"date\"}";
    CHECK(tells_apart(compile(date, (maskloom_options){.ignore_formats = true}), "\"x\"", "1"));

    maskloom_document document = {.uri = "urn:one", .schema = one};
    maskloom_options linked = {.documents = &document, .document_count = 1};
    CHECK(tells_apart(compile("{\"$ref\": \"urn:one\"}", linked), "1", "2"));

    const char *echo = "{\"pattern\": \"(a)\\\\1\"}";
    maskloom_grammar *lenient = compile(echo, (maskloom_options){.lenient = true});
    CHECK(strstr(maskloom_grammar_note(lenient, 0), "/pattern"));
    CHECK(!maskloom_grammar_note(lenient, 1));
    maskloom_grammar_free(lenient);
}

static void a_schema_error_has_its_pointer(void) {
    maskloom_grammar *grammar = NULL;
    const char *schema = "{\"properties\": {\"a\\u0000b\": {\"type\": \"text\"}}}";
    maskloom_error *error = maskloom_compiler_json_schema(compiler, schema, NULL, &grammar);
    CHECK(!grammar && !strcmp(maskloom_error_pointer(error), "/properties/a\\u0000b/type"));
    FAILS(error, SCHEMA, "text");
}

static void vocabularies_load_or_say_why(void) {
    maskloom_vocabulary *other = NULL;
    uint32_t end = 0;
    FAILS(maskloom_vocabulary_from_file("missing.json", &end, 1, &other), VOCABULARY, "missing");
    FAILS(maskloom_vocabulary_from_model_dir("missing", &other), VOCABULARY, "missing");
    FAILS(maskloom_vocabulary_from_json("[]", &end, 1, &other), VOCABULARY, "");
    FAILS(maskloom_vocabulary_from_tokens(NULL, 0, NULL, 0, &other), VOCABULARY, "");
    CHECK(!other);
    OK(maskloom_vocabulary_with_width(vocabulary, 320, &other));
    CHECK(maskloom_vocabulary_width(other) == 320 && maskloom_vocabulary_mask_words(other) == 10);

    maskloom_compiler *uncached;
    maskloom_grammar *grammar;
    OK(maskloom_compiler_with_cache_limit(other, 0, &uncached));
    maskloom_vocabulary_free(other);
    OK(maskloom_compiler_regex(uncached, "a+", &grammar));
    maskloom_compiler_free(uncached);
    CHECK(tells_apart(grammar, "aa", "b"));
}

static void bad_arguments_are_errors(void) {
    maskloom_matcher *matcher = compact_flag();
    maskloom_grammar *grammar;
    uint32_t row[WORDS];
    FAILS(maskloom_compiler_json_schema(NULL, "{}", NULL, &grammar), ARGUMENT, "compiler");
    FAILS(maskloom_compiler_json_schema(compiler, NULL, NULL, &grammar), ARGUMENT, "schema");
    FAILS(maskloom_compiler_json_schema(compiler, "{}", NULL, NULL), ARGUMENT, "out");
    FAILS(maskloom_compiler_regex(compiler, "\xff", &grammar), ARGUMENT, "UTF-8");
    maskloom_options spacing = {.whitespace = 9}, draft = {.draft = 5};
    FAILS(maskloom_compiler_json_schema(compiler, "{}", &spacing, &grammar), ARGUMENT, "whitespace");
    FAILS(maskloom_compiler_json_schema(compiler, "{}", &draft, &grammar), ARGUMENT, "draft");
    FAILS(maskloom_matcher_fill_mask(NULL, row, WORDS), ARGUMENT, "matcher");
    FAILS(maskloom_matcher_fill_mask(matcher, NULL, WORDS), ARGUMENT, "row");
    FAILS(maskloom_matcher_fill_mask(matcher, row, WORDS - 1), MATCH, "");
    CHECK(!maskloom_matcher_allows(NULL, 0) && !maskloom_vocabulary_width(NULL));
    maskloom_matcher_free(NULL);
    maskloom_matcher_free(matcher);
}

int main(void) {
    void (*tests[])(void) = {
        masks_follow_a_document,        forks_and_rollbacks_are_independent,
        drafts_fill_a_row_each,         forced_text_is_cut_to_the_room_given,
        a_budget_closes_the_document,   a_batch_fills_and_applies,
        each_kind_of_grammar_compiles,  each_option_has_its_effect,
        a_schema_error_has_its_pointer, vocabularies_load_or_say_why,
        bad_arguments_are_errors,
    };
    size_t total = sizeof tests / sizeof *tests;
    set_up();
    for (size_t i = 0; i < total; i++) tests[i]();
    maskloom_compiler_free(compiler);
    maskloom_vocabulary_free(vocabulary);
    printf("c-api: %zu passed, 0 failed\n", total);
}
