// SPDX-License-Identifier: MIT
/* A mutex that another thread holds while it works. */
#include "other.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void work_with_mutex(int ms)
{
	pthread_mutex_lock(&mutex);
	check(send_number(other_end, 0));
	other_work(ms);
	pthread_mutex_unlock(&mutex);
}

static void prepare(void)
{
	open_pipes();
	start_thread(work_with_mutex);
}

PLANTED void culprit(int ms)
{
	check(send_number(our_end, ms) && read(our_end.in, &ms, sizeof(ms)) > 0);
	check(!pthread_mutex_lock(&mutex)); /* stall */
	check(!pthread_mutex_unlock(&mutex));
}
