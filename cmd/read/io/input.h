/* SPDX-License-Identifier: MIT */
/* The bytes of one input: a file, a pipe, or what was unpacked from either. */
#ifndef READ_IO_INPUT_H
#define READ_IO_INPUT_H

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

#define INPUT_HEAD_BYTES (256 << 10)

/* Told of each second for which a live pipe is silent. A negative result fails the read. */
struct input_waiter {
	int (*wait)(struct input_waiter *waiter);
};

struct input {
	const char *name; /* for messages */
	int fd; /* a temporary file, for a pipe or what was unpacked */
	u64 size;
	struct text head; /* the first bytes, by which the format is found */
	u32 depth; /* how many layers of packing were around it */
	bool truncated; /* one of them ended early or was damaged */
	bool live; /* a pipe read as it fills: size is unknown, and reads only go forward */
	u64 live_offset; /* how far that pipe has been read */
	struct input_waiter *waiter; /* or NULL */
	u32 pass; /* how often it has been read, this time included */
	u64 bytes_read; /* in this pass */
	void (*progress)(const struct input *input); /* called after each read, if set */
};

/* "-" is standard input. */
int input_open(struct input *input, const char *path, bool live, struct error *err);
void input_close(struct input *input);

/* Frees the head, which hundreds of inputs cannot all keep. A live pipe needs it still. */
void input_drop_head(struct input *input);

/* An empty input that stands for what outer holds. input_append() fills it; close it. */
struct input input_inside(const struct input *outer);
int input_append(struct input *input, const void *data, size_t size, struct error *err);

/* Returns the bytes read, which are fewer than size only at the end, or -errno. */
ssize_t input_read(struct input *input, u64 offset, void *to, size_t size, struct error *err);

#endif
