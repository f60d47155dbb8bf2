// SPDX-License-Identifier: MIT
#include "write/html/json.h"

#include <math.h>

#include "base/escape.h"
#include "report/render.h"

static struct buf *separate(struct buf *out)
{
	char last = out->len ? out->data[out->len - 1] : '[';

	if (last != '[' && last != '{' && last != ':')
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

void json_open(struct buf *out, char bracket)
{
	buf_put_byte(separate(out), (u8)bracket);
}

void json_bool(struct buf *out, bool value)
{
	buf_put_string(separate(out), value ? "true" : "false");
}

void json_raw(struct buf *out, struct text json)
{
	buf_put_text(separate(out), json);
}

void json_integer(struct buf *out, s64 value)
{
	if (value == TIME_UNKNOWN)
		json_raw(out, text_of("null"));
	else
		render_integer(separate(out), value);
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
