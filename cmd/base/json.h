/* SPDX-License-Identifier: MIT */
/* Builds JSON in a buffer. Each call puts in the comma that it needs. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/buf.h"

/* Returns out, for the call that writes the value. */
struct buf *json_key(struct buf *out, const char *key);
struct buf *json_id_key(struct buf *out, u32 id);

/* The same for output that people read too: with spaces, and after gap if a comma is needed. */
struct buf *json_spaced_key(struct buf *out, const char *gap, const char *key);
struct buf *json_spaced_item(struct buf *out, const char *gap);

void json_open(struct buf *out, char bracket);
void json_bool(struct buf *out, bool value);
void json_raw(struct buf *out, struct text json);

/* S64_MIN (TIME_UNKNOWN), a number that is not finite and no text are all null. */
void json_integer(struct buf *out, s64 value);
void json_real(struct buf *out, double value);
void json_text(struct buf *out, struct text text);

static inline void json_integer_if(struct buf *out, bool known, s64 value)
{
	json_integer(out, known ? value : S64_MIN);
}

static inline void json_string(struct buf *out, const char *string)
{
	json_text(out, text_of(string));
}

static inline void json_close(struct buf *out, char bracket)
{
	buf_put_byte(out, (u8)bracket);
}

#endif
