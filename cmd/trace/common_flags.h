/* SPDX-License-Identifier: MIT */
/* The bits of every kernel record's common_flags. */
#ifndef TRACE_COMMON_FLAGS_H
#define TRACE_COMMON_FLAGS_H

enum common_flags {
	COMMON_IRQS_OFF = 0x01,
	COMMON_NEED_RESCHED = 0x04,
	COMMON_HARDIRQ = 0x08,
	COMMON_SOFTIRQ = 0x10,
	COMMON_PREEMPT_RESCHED = 0x20,
	COMMON_NMI = 0x40,
	COMMON_BH_OFF = 0x80,
};

#define COMMON_IN_INTERRUPT (COMMON_HARDIRQ | COMMON_SOFTIRQ | COMMON_NMI)

#endif
