/* SPDX-License-Identifier: MIT */
/* Only in the initial PID namespace are a process's thread ids those of the kernel's events. */
#ifndef TRACEMARK_LIB_PROTOCOL_PID_NAMESPACE_H
#define TRACEMARK_LIB_PROTOCOL_PID_NAMESPACE_H

/* Of /proc/PID/ns/pid: PROC_PID_INIT_INO, fixed since Linux 3.8. */
#define INITIAL_PID_NAMESPACE_INODE 0xeffffffcu

#endif
