/* SPDX-License-Identifier: MIT */
/*
 * The kernel record that stands for an EVENT_SWITCH or an EVENT_WAKE. Text, trace.dat and
 * Perfetto's format each serialize this, and the text reader makes records of the same form.
 */
#ifndef FORMAT_SCHED_RECORD_H
#define FORMAT_SCHED_RECORD_H

#include "trace/trace.h"

/* prev_state since Linux 4.14. Runnable is 0. */
enum sched_state {
	SCHED_STATE_SLEEPING = 0x01,
	SCHED_STATE_UNINTERRUPTIBLE = 0x02,
	SCHED_STATE_STOPPED = 0x04,
	SCHED_STATE_TRACED = 0x08,
	SCHED_STATE_DEAD = 0x10,
	SCHED_STATE_ZOMBIE = 0x20,
	SCHED_STATE_PARKED = 0x40,
	SCHED_STATE_IDLE = 0x80,
	SCHED_STATE_PREEMPTED = 0x100,
	SCHED_STATE_UNKNOWN = 0x200, /* our own */
};

/* Perfetto decodes prev_state by the release, so our export names the encoding, not the kernel. */
#define SCHED_STATE_RELEASE "4.14.0-or-later"

/* The letter of each of those bits, from the lowest up. */
#define SCHED_STATE_LETTERS "SDTtXZPI+?"

/* clang-format off */
#define SCHED_SWITCH_FIELDS(field)						\
	field(prev_comm, COMM) field(prev_pid, PID) field(prev_prio, INT)	\
	field(prev_state, STATE)						\
	field(next_comm, COMM) field(next_pid, PID) field(next_prio, INT)

#define SCHED_SWITCH_PRINT_FORMAT								\
	"\"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> "				\
	"next_comm=%s next_pid=%d next_prio=%d\", "						\
	"REC->prev_comm, REC->prev_pid, REC->prev_prio, "					\
	"(REC->prev_state & 0x2ff) ? __print_flags(REC->prev_state & 0x2ff, \"|\", "		\
	"{ 0x01, \"S\" }, { 0x02, \"D\" }, { 0x04, \"T\" }, { 0x08, \"t\" }, { 0x10, \"X\" }, "	\
	"{ 0x20, \"Z\" }, { 0x40, \"P\" }, { 0x80, \"I\" }, { 0x200, \"?\" }) : \"R\", "	\
	"REC->prev_state & 0x100 ? \"+\" : \"\", "						\
	"REC->next_comm, REC->next_pid, REC->next_prio"

#define SCHED_WAKE_FIELDS(field) \
	field(comm, COMM) field(pid, PID) field(prio, INT) field(target_cpu, INT)

#define SCHED_WAKE_PRINT_FORMAT				\
	"\"comm=%s pid=%d prio=%d target_cpu=%03d\", "	\
	"REC->comm, REC->pid, REC->prio, REC->target_cpu"

/* Each enum sched_type, with its name, fields and print format. */
#define SCHED_TYPES(type)									\
	type(SCHED_SWITCH, "sched_switch", SCHED_SWITCH_FIELDS, SCHED_SWITCH_PRINT_FORMAT)	\
	type(SCHED_WAKING, "sched_waking", SCHED_WAKE_FIELDS, SCHED_WAKE_PRINT_FORMAT)		\
	type(SCHED_WAKEUP, "sched_wakeup", SCHED_WAKE_FIELDS, SCHED_WAKE_PRINT_FORMAT)		\
	type(SCHED_WAKEUP_NEW, "sched_wakeup_new", SCHED_WAKE_FIELDS, SCHED_WAKE_PRINT_FORMAT)
/* clang-format on */

enum sched_type { SCHED_SWITCH, SCHED_WAKING, SCHED_WAKEUP, SCHED_WAKEUP_NEW };

enum sched_dialect {
	/*
	 * Reads back as the same event. A name that is unknown, or too long for a comm, is
	 * left empty: a shortened one would override the whole name that the file has elsewhere.
	 */
	SCHED_FOR_FTRACE,
	/*
	 * For Perfetto and chrome://tracing. They have no unknown state, heed no wake-up
	 * but sched_waking, and name a thread by its comm, which may have any length.
	 */
	SCHED_FOR_VIEWERS,
};

struct sched_task {
	struct text comm;
	s32 pid, prio;
};

struct sched_record {
	enum sched_type type;
	struct sched_task task; /* that leaves the CPU, or that is woken */
	u32 prev_state; /* of a switch: enum sched_state */
	struct sched_task next; /* of a switch */
	s32 target_cpu; /* of a wake-up */
};

struct sched_record sched_record_of(const struct trace *trace, const struct event *event,
				    enum sched_dialect dialect);

const char *sched_type_name(enum sched_type type);

/* That of the highest bit, or R. */
char sched_state_letter(u32 state);

#endif
