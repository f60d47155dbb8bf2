/* SPDX-License-Identifier: MIT */
/* The packets of a Perfetto trace, one at a time, those inside compressed ones among them. */
#ifndef READ_PERFETTO_PACKETS_H
#define READ_PERFETTO_PACKETS_H

#include "read/perfetto/wire.h"
#include "read/reader.h"

/* The field of a trace that each packet is, and of a packet that holds compressed ones. */
#define TRACE_PACKET_FIELD 1
#define ZLIB_PACKETS_FIELD 50
#define ZSTD_PACKETS_FIELD 133

struct packets;

struct packets *packets_open(struct source *source);
void packets_close(struct packets *packets);

/* Returns 1 with bytes that last until the next call, 0 at the end or at damage, or -errno. */
int packets_next(struct packets *packets, struct text *bytes);

/* The packet lasts until the next call. NULL if it cannot be read, which is remembered. */
const Pb__TracePacket *packets_unpack(struct packets *packets, struct text bytes);

/* How many packets, or rests of compressed ones, were malformed so far. */
u64 packets_damaged(const struct packets *packets);

/* After the last packet: whether the file had more, or should have had. */
bool packets_end_early(const struct packets *packets);

/* After the last packet: warns of what could not be read, or fails if that was everything. */
int packets_report(const struct packets *packets);

#endif
