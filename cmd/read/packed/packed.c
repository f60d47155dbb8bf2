// SPDX-License-Identifier: MIT
#include "read/packed/packed.h"

#include "trace/limits.h"

/* Archives come first, since the start of one may show what it holds. */
static const struct packed_format *const formats[] = {
	&packed_archive,
	&packed_compressed,
	&packed_deflate,
	&packed_zstd,
};

static const struct packed_format *format_of(struct text head)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (formats[i]->recognises(head))
			return formats[i];
	}
	return NULL;
}

bool packed_recognises(struct text head)
{
	return format_of(head);
}

static int take_off_layer(struct input *input, const struct packed_format *format,
			  struct error *err)
{
	struct input plain;
	int ret;

	if (input->live)
		return error_set(err, -EINVAL, "a compressed stream cannot be followed live");
	if (input->depth >= LIMIT_PACKING_DEPTH)
		return error_set(err, -E2BIG, "it is packed past the limit of %d layers",
				 LIMIT_PACKING_DEPTH);
	plain = input_inside(input);
	ret = format->unpack(input, &plain, err);
	plain.truncated |= input->truncated;
	input_close(input);
	*input = plain;
	return ret;
}

int packed_open(struct input *input, struct error *err)
{
	const struct packed_format *format;
	int ret = 0;

	while (!ret && (format = format_of(input->head)))
		ret = take_off_layer(input, format, err);
	return ret;
}
