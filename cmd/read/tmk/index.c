// SPDX-License-Identifier: MIT
/* The index of a .tmk file: which segments lie outside a range of time. */
#include "read/tmk/tmk.h"

tmk_index tmk_index_parse(struct text chunk, u32 headers_checksum, size_t outlines)
{
	struct cursor in = cursor_of(chunk.ptr, chunk.len);
	bool is_sound = cursor_u32(&in) == headers_checksum || !CHECKSUMS_MATTER;
	tmk_index index = { 0 };
	s64 now_ns = S64_MIN;

	while (is_sound && index.count < outlines) {
		struct tmk_segment segment = { .has_outline = cursor_varint(&in) == 1 };

		segment.first_ns = unzigzag(cursor_varint(&in));
		segment.last_ns = unzigzag(cursor_varint(&in));
		is_sound = !in.overrun &&
			   (!segment.has_outline ||
			    (segment.first_ns >= now_ns && segment.last_ns >= segment.first_ns));
		now_ns = segment.last_ns;
		vec_push(&index, segment);
	}
	if (!is_sound || cursor_left(&in))
		vec_release(&index);
	return index;
}

bool tmk_index_skips(const tmk_index *index, size_t segment, const struct time_range *range)
{
	const struct tmk_segment *entry =
		range && segment < index->count ? &index->items[segment] : NULL;

	return entry && entry->has_outline &&
	       (entry->last_ns < range->since_ns || entry->first_ns > range->until_ns);
}
