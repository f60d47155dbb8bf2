/* SPDX-License-Identifier: MIT */
/* The words of the trace_marker grammar, which docs/markers.md specifies. They are permanent. */
#ifndef TRACEMARK_LIB_PROTOCOL_MARKER_GRAMMAR_H
#define TRACEMARK_LIB_PROTOCOL_MARKER_GRAMMAR_H

/* Older kernels truncate a marker at 1,024 bytes. */
#define MARKER_BYTES_MAX 1023

/* A name is truncated alike in every marker, so that a begin and its end agree. */
#define MARKER_NAME_BYTES_MAX 480
#define MARKER_FUNCTION_BYTES_MAX 160

#define MARKER_ESCAPE_BYTES 4 /* \xHH */

#define MARKER_TAG "tm:"

/* What follows the tag in an instant, "I|pid|". */
#define MARKER_BEGIN "begin"
#define MARKER_CLOSE "close"
#define MARKER_FIBER "fiber"
#define MARKER_FRAME "frame"
#define MARKER_MESSAGE "message"
#define MARKER_OPEN "open"
#define MARKER_EXT "probe"
#define MARKER_SITE "site"
#define MARKER_SNAPSHOT "snapshot"
#define MARKER_SPAN "span"
#define MARKER_THREAD "thread"
#define MARKER_WAIT "wait"

/* Words are in base 64, so that the most that an extension record can have fit in one marker. */
#define MARKER_DIGITS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
#define MARKER_DIGIT_BITS 6

#endif
