/* SPDX-License-Identifier: MIT */
/* A format's arguments: packed for the recorder to format, or else formatted here. */
#ifndef TRACEMARK_LIB_CORE_DEFERRED_PRINTF_H
#define TRACEMARK_LIB_CORE_DEFERRED_PRINTF_H

#include "lib/core/internal.h"

#pragma GCC visibility push(hidden)

#define SIGNATURE_NOT_DEFERRED UINT32_MAX
#define SIGNATURE_ARGUMENTS_MAX 8
#define EXPANSION_BYTES (TRACEMARK_TEXT_MAX + 2) /* one to see where to truncate, and a NUL */
#define PACKED_WORDS_MAX (2 * SIGNATURE_ARGUMENTS_MAX + TRACEMARK_TEXT_MAX / 8)

uint32_t tracemark_signature(const char *format);
uint64_t *tracemark_pack_arguments(uint64_t *to, uint32_t signature, va_list *arguments);
uint64_t *tracemark_pack_text(uint64_t *to, const char *text, size_t length);
size_t tracemark_expand(const struct mark *mark, char text[EXPANSION_BYTES]);

#pragma GCC visibility pop

#endif
