/* SPDX-License-Identifier: MIT */
/*
 * The shared memory between one process and a recorder: a header, a dictionary
 * of sites, and chunks. A thread claims a chunk, fills it with records
 * and closes it; the recorder reads chunks as they grow and frees closed ones.
 * The lowest free chunk is claimed first, so that only as much of the segment is
 * ever resident as the recorder has lagged behind.
 *
 * A forked child that cannot get a segment of its own goes on in the one that it inherited.
 *
 * The layout is the same for 32-bit and 64-bit programs. Released libraries write it, so
 * members are only added, in unused space, and with 0 for what those libraries do.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_SHM_LAYOUT_H
#define TRACEMARK_LIB_PROTOCOL_SHM_LAYOUT_H

#include <stdint.h>

#include "lib/protocol/losses.h"

#define SHM_NAME "tracemark" /* of the memfd */
#define SHM_MAGIC 0x6c6f6f70u
#define SHM_VERSION 1

#define SHM_HEADER_BYTES 4096 /* all that an idle process has */
#define SHM_DICTIONARY_WORDS (((8 << 20) - SHM_HEADER_BYTES) / 8)
#define SHM_CHUNK_BYTES (32 << 10)
#define SHM_CHUNKS 4096
#define SHM_CLAIM_WORDS (SHM_CHUNKS / 64)
#define SHM_SITES_MAX 65536
#define SHM_TEXT_MAX 1024
#define SHM_SOCKET_BYTES 108
#define SHM_PREFETCH_BYTES 1024
#define SHM_CACHE_LINE __attribute__((aligned(64)))

/* What a timestamp counts. */
enum shm_clock {
	SHM_CLOCK_MONOTONIC = 0,
	SHM_CLOCK_X86_TSC = 1,
	SHM_CLOCK_ARM64_CNTVCT = 2,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each writer has lines of its own */
struct shm_header {
	/* These three are the same in every version. */
	uint32_t magic;
	uint32_t version;
	uint32_t refusal; /* an errno if the process cannot use the segment; EPROTO: its version */

	/* The recorder writes these. */
	uint32_t gate; /* 0 while idle, else the number of the recording */
	uint32_t recordings; /* how many there have been */
	uint32_t clock; /* the cycle counter that it can convert, if any */
	char marker_socket
		[SHM_SOCKET_BYTES]; /* hands out trace_marker, for tid keys; may be empty */
	uint32_t kernel_pid; /* the process's id in the scheduler's events, if that is known */
	uint32_t sharing_pid; /* its id for the recorder, if children may share the segment */
	uint32_t recorder_pid; /* of one of its processes; set along with sharing_pid */
	uint32_t omit_thread_names; /* they are not worth a system call */
	uint32_t is_filtered; /* by seccomp, when it was attached to: madvise() may kill it */
	SHM_CACHE_LINE uint64_t heartbeat_ns; /* when it last drained, on the process's clock */

	/* The process writes these. */
	SHM_CACHE_LINE uint64_t dropped; /* for want of a chunk */
	uint64_t chunk_serial;
	uint32_t dictionary_used; /* words */
	uint32_t idle_pid; /* of the process that made the header to be attached to */
	uint32_t unloaded; /* the copy of the library has gone, with its plug-in */

	/* A bit per chunk, set by the process and cleared by the recorder. */
	SHM_CACHE_LINE uint64_t claimed[SHM_CLAIM_WORDS];

	struct loss_counts losses; /* the process's; they are not part of dropped */
};

/* An entry of the dictionary. Its index in words is the site's id, which is never 0. */
struct shm_site {
	uint32_t line;
	uint16_t name_length, function_length, file_length;
	uint16_t is_wait; /* the blocks that begin here are waits */
	char strings[]; /* the three in turn, with no NULs, padded to a multiple of 8 */
};

#define SHM_CHUNK_CLOSED UINT32_MAX

struct shm_chunk_header {
	/* Words of whole records. The rest is valid once it is not 0. */
	SHM_CACHE_LINE uint32_t used;
	uint32_t owner; /* the thread that may still add records, or SHM_CHUNK_CLOSED */
	uint32_t pid, tid; /* in the process's own PID namespace */
	uint64_t serial; /* orders a thread's chunks where its timestamps are equal */
	uint64_t tid_key; /* the number in the thread's "tm:thread" marker; 0 if it wrote none */
	uint32_t clock;
	char thread_name[16]; /* may be empty */
	uint32_t is_inherited; /* a child wrote it, and pid is in the recorder's namespace too */
};

#define SHM_CHUNK_WORDS ((SHM_CHUNK_BYTES - sizeof(struct shm_chunk_header)) / 8)

struct shm_chunk {
	struct shm_chunk_header header;
	uint64_t data[SHM_CHUNK_WORDS];
};

struct shm_segment {
	union {
		struct shm_header header;
		char header_page[SHM_HEADER_BYTES];
	};
	uint64_t dictionary[SHM_DICTIONARY_WORDS];
	struct shm_chunk chunks[SHM_CHUNKS];
};

/*
 * A record is 64-bit words: a head, a timestamp, and what its kind lists here.
 * A text is a word for its length, then its bytes, padded to a whole word.
 */
enum shm_record_kind {
	SHM_BEGIN = 1, /* what the detail says */
	SHM_END,
	SHM_ASYNC_BEGIN, /* the id */
	SHM_ASYNC_END, /* the id */
	SHM_COUNTER, /* the value; for a real one, its whole part and then the double */
	SHM_MESSAGE, /* what the detail says */
	SHM_FRAME, /* what the detail says: a text names its set */
	SHM_SNAPSHOT,
	SHM_LOST, /* how many records the thread dropped, and the timestamp of the first */
	SHM_EXT, /* the detail is its kind: just words */
	SHM_EXT_TEXT, /* the same, with a text before the words */
};

/* The detail of a begin, a message or a frame mark. */
enum shm_text_form {
	SHM_NO_TEXT,
	SHM_TEXT, /* a text */
	SHM_ARGUMENTS, /* for the site's name as a format: a text for a string, else a word */
};

#define SHM_RECORD_WORDS_MIN 2

/* The head, from its low bits up: kind, detail, words in all, site. */
static inline uint64_t shm_head(unsigned int kind, unsigned int detail, uint64_t words,
				uint32_t site)
{
	return kind | (detail & 0xff) << 8 | words << 16 | (uint64_t)site << 32;
}

#define shm_head_kind(head) ((uint8_t)(head))
#define shm_head_detail(head) ((uint8_t)((head) >> 8))
#define shm_head_words(head) ((uint16_t)((head) >> 16))
#define shm_head_site(head) ((uint32_t)((head) >> 32))

static inline uint64_t shm_words_for(uint64_t bytes)
{
	return (bytes + 7) / 8;
}

#endif
