/* SPDX-License-Identifier: MIT */
/* The reader of profiles, for the recorder, which has callgrind write some. */
#ifndef READ_CALLGRIND_READER_H
#define READ_CALLGRIND_READER_H

#include "read/reader.h"

/* Sends the events of a whole profile. The input needs only a name, a descriptor and a size. */
int callgrind_read(struct input *input, struct trace *trace, struct sink *sink, struct error *err);

#endif
