/* SPDX-License-Identifier: MIT */
/* Integer names and the small macros that every file uses. */
#ifndef BASE_TYPES_H
#define BASE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef int32_t s32;
typedef long long s64;

#define S64_MAX 0x7fffffffffffffffLL
#define S64_MIN (-S64_MAX - 1)

#define NSEC_PER_USEC 1000LL
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1U << (n))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define out_of_line __attribute__((noinline)) /* keeps a rare case out of a hot function */
#define printf_like(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))

/* These evaluate their arguments twice. */
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define compare(a, b) (((a) > (b)) - ((a) < (b)))

/* Sums over a damaged file can overflow; they stop at the end of the range. */
static inline s64 add_saturating(s64 a, s64 b)
{
	s64 sum;

	if (unlikely(__builtin_add_overflow(a, b, &sum)))
		return b < 0 ? S64_MIN : S64_MAX;
	return sum;
}

#endif
