/* SPDX-License-Identifier: MIT */
/*
 * The shared memory between one process and a recorder: a header, a dictionary
 * of sites, and a pool of chunks. A thread claims a chunk, fills it with records
 * and closes it; the recorder reads chunks as they grow and frees closed ones.
 * The lowest free chunk is claimed first, so that only as much of the pool is
 * ever resident as the recorder has lagged behind.
 *
 * The layout is the same for 32-bit and 64-bit programs. It is private to one
 * version of tracemark: any change needs a new POOL_VERSION.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_SHM_LAYOUT_H
#define TRACEMARK_LIB_PROTOCOL_SHM_LAYOUT_H

#include <stdint.h>

#define POOL_NAME "tracemark" /* of the memfd */
#define POOL_MAGIC 0x6c6f6f70u
#define POOL_VERSION 1

#define POOL_HEADER_BYTES 4096 /* all that an idle process has */
#define POOL_DICTIONARY_WORDS (((8 << 20) - POOL_HEADER_BYTES) / 8)
#define POOL_CHUNK_BYTES (32 << 10)
#define POOL_CHUNKS 4096
#define POOL_CLAIM_WORDS (POOL_CHUNKS / 64)
#define POOL_SITES_MAX 65536
#define POOL_TEXT_MAX 1024
#define POOL_SOCKET_BYTES 108
#define POOL_PREFETCH_BYTES 1024
#define POOL_CACHE_LINE __attribute__((aligned(64)))

/* Of /proc/PID/ns/pid, for a process whose thread ids are the kernel's own. */
#define ROOT_PID_NAMESPACE_INODE 0xeffffffcu

/* What a timestamp counts. */
enum pool_clock {
	POOL_CLOCK_MONOTONIC = 0,
	POOL_CLOCK_X86_TSC = 1,
	POOL_CLOCK_ARM64_CNTVCT = 2,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each writer has lines of its own */
struct pool_header {
	/* These three are the same in every version. */
	uint32_t magic;
	uint32_t version;
	uint32_t refusal; /* an errno if the process cannot use the pool; EPROTO: its version */

	/* The recorder writes these. */
	uint32_t gate; /* 0 while idle, else the number of the recording */
	uint32_t recordings; /* how many there have been */
	uint32_t clock; /* the cycle counter that it can convert, if any */
	char marker_socket[POOL_SOCKET_BYTES]; /* hands out trace_marker, for ties; may be empty */
	POOL_CACHE_LINE uint64_t heartbeat_ns; /* when it last drained */

	/* The process writes these. */
	POOL_CACHE_LINE uint64_t dropped;
	uint64_t chunk_serial;
	uint32_t dictionary_used; /* words */

	/* A bit per chunk, set by the process and cleared by the recorder. */
	POOL_CACHE_LINE uint64_t claimed[POOL_CLAIM_WORDS];
};

/* An entry of the dictionary. Its index in words is the site's id, which is never 0. */
struct pool_site {
	uint32_t line;
	uint16_t name_length, function_length, file_length;
	uint16_t unused;
	char strings[]; /* the three in turn, with no NULs, padded to a multiple of 8 */
};

#define POOL_CHUNK_CLOSED UINT32_MAX

struct pool_chunk_header {
	/* Words of whole records. The rest is valid once it is not 0. */
	POOL_CACHE_LINE uint32_t used;
	uint32_t owner; /* the thread that may still add records, or POOL_CHUNK_CLOSED */
	uint32_t pid, tid; /* in the process's own PID namespace */
	uint64_t serial; /* orders a thread's chunks where its timestamps are equal */
	uint64_t tie; /* the number in the thread's "tm:thread" marker; 0 if it wrote none */
	uint32_t clock;
	char thread_name[16];
};

#define POOL_CHUNK_WORDS ((POOL_CHUNK_BYTES - sizeof(struct pool_chunk_header)) / 8)

struct pool_chunk {
	struct pool_chunk_header header;
	uint64_t data[POOL_CHUNK_WORDS];
};

struct pool {
	union {
		struct pool_header header;
		char header_page[POOL_HEADER_BYTES];
	};
	uint64_t dictionary[POOL_DICTIONARY_WORDS];
	struct pool_chunk chunks[POOL_CHUNKS];
};

/*
 * A record is 64-bit words: a head, a timestamp, and what its kind lists here.
 * A text is a word for its length, then its bytes, padded to a whole word.
 */
enum pool_record_kind {
	POOL_BEGIN = 1, /* what the detail says */
	POOL_END,
	POOL_ASYNC_BEGIN, /* the id */
	POOL_ASYNC_END, /* the id */
	POOL_COUNTER, /* the value */
	POOL_MESSAGE, /* what the detail says */
	POOL_FRAME,
	POOL_SNAPSHOT,
	POOL_LOST, /* how many records the thread dropped, and the timestamp of the first */
	POOL_EXT, /* the detail is its kind: just words */
	POOL_EXT_TEXT, /* the same, with a text before the words */
};

/* The detail of a begin or a message. */
enum pool_text_form {
	POOL_NO_TEXT,
	POOL_TEXT, /* a text */
	POOL_ARGUMENTS, /* for the site's name as a format: a text for a string, else a word */
};

#define POOL_RECORD_WORDS_MIN 2

/* The head, from its low bits up: kind, detail, words in all, site. */
static inline uint64_t pool_head(unsigned int kind, unsigned int detail, uint64_t words,
				 uint32_t site)
{
	return kind | (detail & 0xff) << 8 | words << 16 | (uint64_t)site << 32;
}

#define pool_head_kind(head) ((uint8_t)(head))
#define pool_head_detail(head) ((uint8_t)((head) >> 8))
#define pool_head_words(head) ((uint16_t)((head) >> 16))
#define pool_head_site(head) ((uint32_t)((head) >> 32))

static inline uint64_t pool_words_for(uint64_t bytes)
{
	return (bytes + 7) / 8;
}

#endif
