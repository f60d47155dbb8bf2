/* SPDX-License-Identifier: MIT */
#ifndef TRACEMARK_LIB_PROTOCOL_PRESENT_SET_H
#define TRACEMARK_LIB_PROTOCOL_PRESENT_SET_H

/* The set of the frame marks of "record --frames". Later windows add their number to it. */
#define TRACEMARK_PRESENT_SET "present"

#endif
