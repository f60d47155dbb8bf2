/* SPDX-License-Identifier: MIT */
/* Decimal fractions, read exactly: a double cannot hold a timestamp to the nanosecond. */
#ifndef BASE_DECIMAL_H
#define BASE_DECIMAL_H

#include "base/text.h"

/*
 * Removes a number such as "-1.25" from the front of text, and gives it times
 * unit, a power of ten. Digits beyond that are dropped. Fails, changing nothing,
 * on no number or on overflow.
 */
bool text_take_decimal(struct text *text, s64 unit, s64 *value);

#endif
