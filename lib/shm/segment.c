/* SPDX-License-Identifier: MIT */
#include "lib/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/core/guarded_fd.h"

/* One word of the header's claims. */
#define CHUNKS_MIN 64

/* Under ulimit -v, the rest is the program's. */
#define ADDRESS_SPACE_DIVISOR 4

struct shm_mapping tracemark_shm;

/* An idle process maps the header alone, so that mlockall() and core dumps stay small. */
static struct shm_header *lone_header;
static struct kept_descriptor offered = { .fd = -1 };

static void *segment_start; /* stays if a child may not use the segment */
static size_t segment_bytes, chunks_allowed;
static bool may_share;

/* Why there is no segment, if there never will be one. */
static bool gave_up;
static enum loss_cause cause;

static size_t bytes_for(size_t chunks)
{
	return offsetof(struct shm_segment, chunks) + chunks * sizeof(struct shm_chunk);
}

/* Asked at start-up, as a recorder may attach when the program allows no such call. */
static void read_address_space_limit(void)
{
	struct rlimit limit = { RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	chunks_allowed = SHM_CHUNKS;
	while (chunks_allowed && bytes_for(chunks_allowed) > limit.rlim_cur / ADDRESS_SPACE_DIVISOR)
		chunks_allowed -= CHUNKS_MIN;
}

static void *map_shared(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Needs no descriptor, but is less likely to pass a seccomp filter. */
static void *map_again(size_t size)
{
	void *memory = mremap(lone_header, 0, size, MREMAP_MAYMOVE);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Threads may race to map it, and with different luck. */
static struct shm_segment *publish_segment(struct shm_segment *segment, size_t chunks)
{
	size_t known = load_relaxed(&tracemark_shm.chunks);
	struct shm_segment *rival = NULL;

	while ((!known || chunks < known) && !compare_swap(&tracemark_shm.chunks, &known, chunks))
		;
	if (compare_swap(&tracemark_shm.segment, &rival, segment)) {
		segment_start = segment;
		segment_bytes = bytes_for(chunks);
		return segment;
	}
	munmap(segment, bytes_for(chunks));
	return rival;
}

/* The pages that were never used would be in a core dump too. */
static void keep_out_of_core_dumps(struct shm_segment *segment, size_t size)
{
	if (!lone_header || !load_relaxed(&lone_header->is_filtered))
		madvise(segment, size, MADV_DONTDUMP);
}

/* Maps as many chunks as there is room for; from lone_header if fd is -1. */
static struct shm_segment *map_segment(int fd)
{
	for (size_t chunks = chunks_allowed; chunks;
	     chunks = chunks / 2 / CHUNKS_MIN * CHUNKS_MIN) {
		struct shm_segment *segment =
			fd < 0 ? map_again(bytes_for(chunks)) : map_shared(fd, bytes_for(chunks));

		if (segment) {
			keep_out_of_core_dumps(segment, bytes_for(chunks));
			return publish_segment(segment, chunks);
		}
	}
	return NULL;
}

static void give_up(enum loss_cause why)
{
	store_relaxed(&cause, why);
	store_release(&gave_up, true);
}

static const uint32_t *use_header(struct shm_header *header)
{
	tracemark_shm.header = header;
	store_release(&tracemark_process.losses, header ? &header->losses : NULL);
	return header ? &header->gate : NULL;
}

/* Writing or growing a file beyond this limit would raise SIGXFSZ. */
static bool may_write_header(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= SHM_HEADER_BYTES;
}

/* Returns 0 or an errno. Without room for a segment, the header still counts what is lost. */
static uint32_t map_recorders_file(int fd)
{
	struct shm_segment *segment;
	struct shm_header *header;
	struct stat status;

	if (fstat(fd, &status) < 0 || status.st_size != sizeof(*segment))
		return EPROTO;
	read_address_space_limit();
	segment = map_segment(fd);
	if (segment) {
		header = &segment->header;
	} else {
		give_up(LOSS_ADDRESS_SPACE);
		header = lone_header = map_shared(fd, SHM_HEADER_BYTES);
	}
	if (!header)
		return ENOMEM;
	use_header(header);
	may_share = header->sharing_pid == (uint32_t)tracemark_process.pid;
	return header->magic == SHM_MAGIC && header->version == SHM_VERSION ? 0 : EPROTO;
}

/* Takes a segment that the recorder made, and closes fd. */
const uint32_t *tracemark_shm_adopt(int fd)
{
	uint32_t refusal = map_recorders_file(fd);

	if (refusal && may_write_header())
		(void)!pwrite(fd, &refusal, sizeof(refusal), offsetof(struct shm_header, refusal));
	syscall(SYS_close, fd);
	if (refusal)
		tracemark_shm_forget(true);
	return refusal ? NULL : &tracemark_shm.header->gate;
}

/* Makes a header for a recorder to find in /proc/PID/fd, grow into a segment and open. */
const uint32_t *tracemark_shm_offer(void)
{
	int fd = may_write_header() ? memfd_create(SHM_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1;

	if (fd < 0)
		return NULL;
	if (ftruncate(fd, SHM_HEADER_BYTES) == 0)
		lone_header = map_shared(fd, SHM_HEADER_BYTES);
	if (!lone_header) {
		syscall(SYS_close, fd);
		return NULL;
	}
	read_address_space_limit();
	lone_header->version = SHM_VERSION;
	lone_header->idle_pid = (uint32_t)tracemark_process.pid;
	store_release(&lone_header->magic, SHM_MAGIC);
	tracemark_keep(&offered, tracemark_move_high(fd, false));
	return use_header(lone_header);
}

/*
 * For a child of a process that was. In a new namespace, the first process has no parent, and
 * none can see the recorder. Neither test needs /proc or a descriptor.
 */
static bool is_in_recorders_pid_namespace(void)
{
	clockid_t clock;

	return getppid() && !clock_getcpuclockid((pid_t)tracemark_shm.header->recorder_pid, &clock);
}

/* For a forked child with no other way to its recorder, which must know the child by its id. */
const uint32_t *tracemark_shm_inherit(void)
{
	if (!tracemark_shm.header || !load_relaxed(&tracemark_shm.header->gate))
		return NULL;
	tracemark_shm.is_inherited = true;
	if (tracemark_shm.segment && !(may_share && is_in_recorders_pid_namespace())) {
		store_release(&tracemark_shm.segment, NULL);
		give_up(LOSS_UNREACHABLE);
	}
	return &tracemark_shm.header->gate;
}

void tracemark_shm_forget(bool unmap)
{
	tracemark_let_go(&offered);
	if (tracemark_shm.header)
		store_release(&tracemark_process.losses, NULL);
	if (unmap && segment_start)
		munmap(segment_start, segment_bytes);
	if (unmap && lone_header)
		munmap(lone_header, SHM_HEADER_BYTES);
	tracemark_shm = (struct shm_mapping){ 0 };
	lone_header = NULL;
	segment_start = NULL;
	gave_up = false;
}

/* Maps the rest of the segment once a recorder has attached. */
struct shm_segment *tracemark_shm_grow(void)
{
	struct shm_segment *segment;
	int fd = load_acquire(&offered.fd);

	if (!tracemark_shm.header || !load_acquire(&tracemark_shm.header->gate))
		return NULL;
	if (!load_acquire(&gave_up)) {
		segment = map_segment(tracemark_is_kept(&offered, fd) ? fd : -1);
		if (segment)
			return segment;
		give_up(LOSS_ADDRESS_SPACE);
	}
	tracemark_lose(load_relaxed(&cause));
	return NULL;
}
