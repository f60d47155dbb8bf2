// SPDX-License-Identifier: MIT
/* Blocks with known system calls in them: three reads in "load", and a sleep in "nap". */
#include <fcntl.h>
#include <unistd.h>

#include <tracemark.h>

enum { READS = 3, NAP_US = 20000 };

static int load(int fd)
{
	TRACEMARK_BLOCK("load");
	char bytes[64];

	for (int i = 0; i < READS; i++)
		if (read(fd, bytes, sizeof(bytes)) < 0)
			return -1;
	return 0;
}

static int nap(void)
{
	TRACEMARK_BLOCK("nap");

	return usleep(NAP_US);
}

int main(void)
{
	return load(open("/dev/zero", O_RDONLY)) || nap();
}
