// SPDX-License-Identifier: MIT
#include "decode/marker/gpuvis_tokens.h"

#include <ctype.h>
#include <strings.h>

#include "trace/limits.h"

static const char *const key_names[GPUVIS_KEY_COUNT] = {
	[GPUVIS_DURATION] = "duration",	    [GPUVIS_LDURATION] = "lduration",
	[GPUVIS_OFFSET] = "offset",	    [GPUVIS_TID] = "tid",
	[GPUVIS_BEGIN_CTX] = "begin_ctx",   [GPUVIS_END_CTX] = "end_ctx",
	[GPUVIS_BEGIN_GCTX] = "begin_gctx", [GPUVIS_END_GCTX] = "end_gctx",
	[GPUVIS_LTIME] = "ltime",	    [GPUVIS_DTIME] = "dtime",
};

/* The key that ends text, if it stands at the start or after a blank or a parenthesis. */
static bool find_key(struct text text, enum gpuvis_key *key)
{
	size_t start = text.len;

	while (start && !char_is_blank(text.ptr[start - 1]) && text.ptr[start - 1] != '(')
		start--;
	for (*key = 0; *key < GPUVIS_KEY_COUNT; (*key)++) {
		if (strlen(key_names[*key]) == text.len - start &&
		    !strncasecmp(key_names[*key], text.ptr + start, text.len - start))
			return true;
	}
	return false;
}

static bool take_value(struct text *text, enum gpuvis_key key, s64 *value)
{
	struct text rest = *text;

	if (!text_take_decimal(&rest, key == GPUVIS_DURATION ? NSEC_PER_MSEC : 1, value))
		return false;
	if (key == GPUVIS_DURATION)
		text_take_prefix(&rest, "ms");
	if ((rest.len && isalnum((u8)*rest.ptr)) || !time_within_limit(*value))
		return false;
	if (key == GPUVIS_TID && (*value <= 0 || *value > INT32_MAX))
		return false;
	*text = rest;
	return true;
}

static void trim_end(struct buf *label)
{
	while (label->len && char_is_blank(label->data[label->len - 1]))
		label->len--;
}

/* Tidies up where a token was: its separator goes, and so do parentheses that are now empty. */
static void close_gap(struct buf *label, struct text *rest, struct gpuvis_tokens *tokens)
{
	text_take_prefix(rest, ",");
	*rest = text_trim(*rest);
	if (!rest->len || *rest->ptr != ')')
		return;
	trim_end(label);
	if (label->len && label->data[label->len - 1] == ',')
		label->len--;
	if (label->len && label->data[label->len - 1] == '(') {
		label->len--;
		trim_end(label);
		text_take_prefix(rest, ")");
		tokens->parenthesized = true;
	}
}

bool gpuvis_tokens_parse(struct text text, struct buf *scratch, struct gpuvis_tokens *tokens)
{
	if (likely(!text.len || !memchr(text.ptr, '=', text.len)))
		return false;
	*tokens = (struct gpuvis_tokens){ 0 };
	scratch->len = 0;
	while (text.len) {
		size_t available = text.len;
		struct text before = text_take_until(&text, '=');
		enum gpuvis_key key;
		s64 value;

		buf_put_text(scratch, before);
		if (before.len == available)
			break;
		if (!find_key(before, &key) || !take_value(&text, key, &value)) {
			buf_put_byte(scratch, '=');
			continue;
		}
		tokens->present |= BIT(key);
		tokens->values[key] = value;
		scratch->len -= strlen(key_names[key]);
		close_gap(scratch, &text, tokens);
	}
	tokens->label = text_trim(buf_text(scratch));
	return tokens->present;
}
