/* SPDX-License-Identifier: MIT */
/*
 * Destructors run at exit too, when other threads may still be marking and a seccomp filter may
 * forbid any call, and nothing tells them which it is. But in an object from dlopen(), exit()
 * runs an atexit() handler before the destructors, and dlclose() runs it after the ordinary ones.
 * Where that order does not hold, the copy never gives anything back.
 */
#include "lib/core/unload.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#include "lib/core/min_duration.h"
#include "lib/shm/segment.h"
#include "lib/trace_marker/file.h"

static bool may_be_unloaded, is_being_unloaded;

static bool holds(const struct dl_phdr_info *object, uintptr_t address)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return true;
	}
	return false;
}

/* The thread-local block of an object from dlopen() is not on record until it is first asked for. */
static int is_this_plugin(struct dl_phdr_info *object, size_t size, void *unused)
{
	return holds(object, (uintptr_t)&may_be_unloaded) && object->dlpi_name[0] &&
	       object->dlpi_tls_modid && !object->dlpi_tls_data;
}

/* Only the executable has no name. After dlmopen() we see none, and have a libc that never exits. */
static int is_executable(struct dl_phdr_info *object, size_t size, void *unused)
{
	return !object->dlpi_name[0];
}

#ifdef __GLIBC__

/* They are behind pthread_cleanup_push(), but are not declared under -fexceptions. */
void __pthread_register_cancel(__pthread_unwind_buf_t *buffer) __cleanup_fct_attribute;
void __pthread_unregister_cancel(__pthread_unwind_buf_t *buffer) __cleanup_fct_attribute;

/*
 * The destructors are themselves an atexit() handler, which libc registers after the constructors
 * of shared libraries have run. Ours must come later. A cleanup buffer is linked to the one before
 * it, and glibc sets up a thread's first when it calls main() or the thread's function.
 */
static bool has_main_started(void)
{
	__pthread_unwind_buf_t buffer = { 0 };

	__pthread_register_cancel(&buffer);
	__pthread_unregister_cancel(&buffer);
	return buffer.__pad[0];
}

#else

/* No matter: musl's dlclose() unloads nothing. */
static bool has_main_started(void)
{
	return false;
}

#endif

static void note_exit(void)
{
	may_be_unloaded = false;
}

void tracemark_watch_for_unload(void)
{
	may_be_unloaded = dl_iterate_phdr(is_this_plugin, NULL) &&
			  dl_iterate_phdr(is_executable, NULL) && has_main_started() &&
			  atexit(note_exit) == 0;
}

__attribute__((destructor)) static void note_destruction(void)
{
	is_being_unloaded = may_be_unloaded;
}

static void unload(void)
{
	int saved_errno = errno;

	if (!is_being_unloaded)
		return;
	tracemark_stop();
	store_release(&tracemark_wiped.generation, 0); /* no open block is ended */
	tracemark_costs_release();
	tracemark_filters_release();
	if (tracemark_shm.header && !tracemark_shm.is_inherited)
		store_release(&tracemark_shm.header->unloaded, true);
	tracemark_shm_forget(true);
	tracemark_marker_close();
	errno = saved_errno;
}

/* After every destructor that the plug-in can have, since those may mark. */
__attribute__((section(".fini_array.00100"), used)) static void (*last_destructor)(void) = unload;
