/* SPDX-License-Identifier: MIT */
/* An address means something only within a process. */
#ifndef MODEL_OWNER_H
#define MODEL_OWNER_H

#include "model/model.h"

/* A thread whose process is unknown shares its memory with no other. */
static inline s32 memory_owner(const struct thread *thread)
{
	return thread->task->pid ? thread->task->pid : thread->tid;
}

#endif
