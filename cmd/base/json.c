// SPDX-License-Identifier: MIT
#include "base/json.h"

#include <math.h>

#include "base/escape.h"

/* No value ends in one of these. */
static bool needs_comma(const struct buf *out)
{
	char last = out->len ? out->data[out->len - 1] : '[';

	return last != '[' && last != '{' && last != ':' && last != ' ' && last != '\n';
}

static struct buf *separate(struct buf *out)
{
	if (needs_comma(out))
		buf_put_byte(out, ',');
	return out;
}

struct buf *json_key(struct buf *out, const char *key)
{
	json_string(out, key);
	buf_put_byte(out, ':');
	return out;
}

struct buf *json_id_key(struct buf *out, u32 id)
{
	buf_printf(separate(out), "\"%u\":", id);
	return out;
}

struct buf *json_spaced_item(struct buf *out, const char *gap)
{
	if (needs_comma(out))
		buf_printf(out, ",%s", gap);
	return out;
}

struct buf *json_spaced_key(struct buf *out, const char *gap, const char *key)
{
	json_key(json_spaced_item(out, gap), key);
	buf_put_byte(out, ' ');
	return out;
}

void json_open(struct buf *out, char bracket)
{
	buf_put_byte(separate(out), (u8)bracket);
}

void json_bool(struct buf *out, bool value)
{
	buf_put_string(separate(out), value ? "true" : "false");
}

/* Trimmed, since white space at the end would pass for a gap that has its comma. */
void json_raw(struct buf *out, struct text json)
{
	buf_put_text(separate(out), text_trim(json));
}

void json_integer(struct buf *out, s64 value)
{
	if (value == S64_MIN)
		json_raw(out, text_of("null"));
	else
		buf_put_integer(separate(out), value);
}

void json_real(struct buf *out, double value)
{
	if (isfinite(value))
		buf_printf(separate(out), "%.16g", value);
	else
		json_raw(out, text_of("null"));
}

void json_text(struct buf *out, struct text text)
{
	if (text.ptr)
		escape_json(separate(out), text);
	else
		json_raw(out, text_of("null"));
}
