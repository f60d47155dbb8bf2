// SPDX-License-Identifier: MIT
#include "format/simulated_caches.h"

static struct cache_geometry *cache_named(struct cache_model *model, struct text name)
{
	if (text_is(name, "I1"))
		return &model->instructions;
	if (text_is(name, "D1"))
		return &model->data;
	return text_is_one_of(name, "LL|L2") ? &model->last_level : NULL;
}

/* "32768 B, 64 B, 8-way associative", or "direct-mapped" for one way. */
static bool parse_description(struct text text, struct cache_geometry *out)
{
	struct cache_geometry cache = { .ways = 1 };

	text = text_trim(text);
	if (!text_take_u64(&text, &cache.bytes) || !text_take_prefix(&text, " B, ") ||
	    !text_take_u64(&text, &cache.line_bytes) || !text_take_prefix(&text, " B, ") ||
	    !(text_take_u64(&text, &cache.ways) || text_is(text, "direct-mapped")))
		return false;
	*out = cache;
	return true;
}

static void put_option(struct buf *out, const char *name, struct cache_geometry cache)
{
	buf_printf(out, "%s--%s=%llu,%llu,%llu", out->len ? " " : "", name, cache.bytes, cache.ways,
		   cache.line_bytes);
}

void simulated_caches_read(struct trace *trace, struct cache_model *model, struct text topic,
			   struct text value)
{
	struct cache_geometry *cache =
		text_take_suffix(&topic, " cache") ? cache_named(model, text_trim(topic)) : NULL;
	struct buf options = { 0 };

	if (!cache || !parse_description(value, cache) || !model->instructions.bytes ||
	    !model->data.bytes || !model->last_level.bytes ||
	    trace_meta(trace, META_SIMULATED_CACHES))
		return;
	put_option(&options, "I1", model->instructions);
	put_option(&options, "D1", model->data);
	put_option(&options, "LL", model->last_level);
	trace_set_meta(trace, META_SIMULATED_CACHES, buf_text(&options));
	buf_release(&options);
}

static bool take_option(struct text *options, struct text *name, struct cache_geometry *cache)
{
	struct text word = text_take_word(options);

	if (!text_take_prefix(&word, "--"))
		return false;
	*name = text_take_name(&word);
	return text_take_prefix(&word, "=") && text_take_u64(&word, &cache->bytes) &&
	       text_take_prefix(&word, ",") && text_take_u64(&word, &cache->ways) &&
	       text_take_prefix(&word, ",") && text_take_u64(&word, &cache->line_bytes);
}

void simulated_caches_describe(const struct trace *trace, FILE *out)
{
	struct text options = text_of(trace_meta(trace, META_SIMULATED_CACHES)), name;
	struct cache_geometry cache;

	while (options.len && take_option(&options, &name, &cache))
		fprintf(out, "desc: %.*s cache: %llu B, %llu B, %llu-way associative\n",
			TEXT_ARGS(name), cache.bytes, cache.line_bytes, cache.ways);
}
