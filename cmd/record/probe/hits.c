// SPDX-License-Identifier: MIT
#include "record/probe/hits.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/probe/argument.h"

#define RING_BYTES (16 << 20)

/* The kernel lets only programs under a licence that suits the GPL read a process's memory. */
#define PROGRAM_LICENSE "Dual MIT/GPL"

typedef VEC(struct bpf_insn) bpf_code;

/* A call takes its arguments in A1 to A3, spoils them, and gives RESULT. */
enum { RESULT, A1, A2, A3, REGS = 6, LOST, HIT, FRAME = 10 };

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static int fail(struct error *err, const char *what)
{
	bool is_denied = errno == EPERM;

	error_describe_errno(err, "--probe cannot %s", what);
	if (is_denied)
		return error_hint(err, "use sudo; a container needs CAP_SYS_ADMIN");
	return error_hint(err, "it needs Linux 5.8 or later, with CONFIG_BPF_EVENTS");
}

static int create_map(enum bpf_map_type type, u32 key_size, u32 value_size, u32 entries)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = type;
	attr.key_size = key_size;
	attr.value_size = value_size;
	attr.max_entries = entries;
	return bpf(BPF_MAP_CREATE, &attr);
}

static size_t produced_bytes(void)
{
	return (size_t)getpagesize() + 2 * (size_t)RING_BYTES;
}

int hit_ring_open(struct hit_ring *ring, struct error *err)
{
	int page = getpagesize();
	void *memory;

	ring->ring_fd = create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, RING_BYTES);
	ring->lost_fd = create_map(BPF_MAP_TYPE_ARRAY, sizeof(u32), sizeof(u64), 1);
	if (ring->ring_fd < 0 || ring->lost_fd < 0)
		return fail(err, "create a BPF ring buffer");
	memory = mmap(NULL, (size_t)page, PROT_READ | PROT_WRITE, MAP_SHARED, ring->ring_fd, 0);
	if (memory == MAP_FAILED)
		return fail(err, "map its BPF ring buffer");
	ring->consumed = memory;
	memory = mmap(NULL, produced_bytes(), PROT_READ, MAP_SHARED, ring->ring_fd, page);
	if (memory == MAP_FAILED)
		return fail(err, "map its BPF ring buffer");
	ring->produced = memory;
	return 0;
}

void hit_ring_close(struct hit_ring *ring)
{
	if (ring->consumed)
		munmap(ring->consumed, (size_t)getpagesize());
	if (ring->produced)
		munmap((void *)ring->produced, produced_bytes());
	if (ring->ring_fd > 0)
		close(ring->ring_fd);
	if (ring->lost_fd > 0)
		close(ring->lost_fd);
}

static void emit(bpf_code *code, u32 operation, u8 to, u8 from, int offset, s32 constant)
{
	vec_push(code,
		 (struct bpf_insn){ (u8)operation, to & 0xf, from & 0xf, (__s16)offset, constant });
}

#define set(to, constant) emit(code, BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, constant)
#define add(to, constant) emit(code, BPF_ALU64 | BPF_ADD | BPF_K, to, 0, 0, constant)
#define copy(to, from) emit(code, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define load(to, base, offset) emit(code, BPF_LDX | BPF_MEM | BPF_DW, to, base, offset, 0)
#define store(size, member, from) \
	emit(code, BPF_STX | BPF_MEM | (size), HIT, from, offsetof(struct hit, member), 0)
#define call(helper) emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
#define set_map(to, kind, fd) \
	(emit(code, BPF_LD | BPF_DW | BPF_IMM, to, kind, 0, fd), emit(code, 0, 0, 0, 0, 0))

/* Returning 0 keeps perf from taking a sample as well. */
static void emit_return(bpf_code *code)
{
	set(RESULT, 0);
	emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* Sets HIT to room in the ring, or else counts a loss and returns. */
static void emit_reserve(bpf_code *code, const struct hit_ring *ring, s32 size)
{
	size_t jump;

	set_map(LOST, BPF_PSEUDO_MAP_VALUE, ring->lost_fd);
	set_map(A1, BPF_PSEUDO_MAP_FD, ring->ring_fd);
	set(A2, size);
	set(A3, 0);
	call(ringbuf_reserve);
	jump = code->count;
	emit(code, BPF_JMP | BPF_JNE | BPF_K, RESULT, 0, 0, 0);
	set(A1, 1);
	emit(code, BPF_STX | BPF_XADD | BPF_DW, LOST, A1, 0, 0);
	emit_return(code);
	code->items[jump].off = (__s16)(code->count - jump - 1);
	copy(HIT, RESULT);
}

static void emit_text(bpf_code *code, const struct string_argument *text)
{
	const int scratch = -(int)sizeof(u64);

	load(A3, REGS, text->register_offset);
	if (text->is_in_memory) {
		copy(A1, FRAME);
		add(A1, scratch);
		set(A2, sizeof(u64));
		add(A3, text->displacement);
		call(probe_read_user); /* it gives NULL if it fails */
		load(A3, FRAME, scratch);
	}
	copy(A1, HIT);
	add(A1, offsetof(struct hit, text));
	set(A2, HIT_TEXT_BYTES);
	call(probe_read_user_str);
	store(BPF_DW, text_size, RESULT);
}

static void emit_program(bpf_code *code, const struct hit_ring *ring, const struct uprobe *uprobe,
			 u32 index)
{
	copy(REGS, A1);
	emit_reserve(code, ring,
		     uprobe->text.exists ? sizeof(struct hit) + HIT_TEXT_BYTES :
					   offsetof(struct hit, text_size));
	call(ktime_get_ns);
	store(BPF_DW, ts, RESULT);
	call(get_current_pid_tgid);
	store(BPF_W, tid, RESULT);
	load(RESULT, REGS, register_offset(text_of("rsp")));
	store(BPF_DW, sp, RESULT);
	load(RESULT, LOST, 0);
	store(BPF_DW, lost_before, RESULT);
	set(RESULT, (s32)index);
	store(BPF_W, uprobe, RESULT);
	if (uprobe->text.exists)
		emit_text(code, &uprobe->text);
	copy(A1, HIT);
	set(A2, BPF_RB_NO_WAKEUP);
	call(ringbuf_submit);
	emit_return(code);
}

int hit_program_load(const struct hit_ring *ring, struct uprobe *uprobe, u32 index,
		     struct error *err)
{
	bpf_code code = { 0 };
	union bpf_attr attr;
	int ret;

	emit_program(&code, ring, uprobe, index);
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_KPROBE;
	attr.insns = (uintptr_t)code.items;
	attr.insn_cnt = (u32)code.count;
	attr.license = (uintptr_t)PROGRAM_LICENSE;
	strcpy(attr.prog_name, "tracemark_probe");
	uprobe->program_fd = bpf(BPF_PROG_LOAD, &attr);
	ret = uprobe->program_fd < 0 ? fail(err, "load its BPF program") : 0;
	vec_release(&code);
	return ret;
}

void hit_ring_refill(struct hit_ring *ring)
{
	union bpf_attr attr;
	const u32 key = 0;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = (u32)ring->lost_fd;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)&ring->lost;
	bpf(BPF_MAP_LOOKUP_ELEM, &attr);
	ring->head = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
}

/* A record's header starts with its size. */
static const u32 *oldest_header(const struct hit_ring *ring)
{
	const char *data = (const char *)ring->produced + getpagesize();

	return (const u32 *)(data + (*ring->consumed & (RING_BYTES - 1)));
}

const struct hit *hit_ring_peek(const struct hit_ring *ring)
{
	const u32 *header = oldest_header(ring);

	if (hit_ring_is_drained(ring) ||
	    __atomic_load_n(header, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT)
		return NULL;
	return (const struct hit *)((const char *)header + BPF_RINGBUF_HDR_SZ);
}

/* Our sizes are multiples of 8, so none is padded. */
void hit_ring_consume(struct hit_ring *ring)
{
	__atomic_store_n(ring->consumed,
			 *ring->consumed + BPF_RINGBUF_HDR_SZ + *oldest_header(ring),
			 __ATOMIC_RELEASE);
}
