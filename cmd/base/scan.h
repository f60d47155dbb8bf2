/* SPDX-License-Identifier: MIT */
/* These helpers are in base/text.h. */
#include "base/text.h"
