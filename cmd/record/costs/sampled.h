/* SPDX-License-Identifier: MIT */
/* Which counters are sampled too, so that their costs get lines, and how often. */
#ifndef RECORD_COSTS_SAMPLED_H
#define RECORD_COSTS_SAMPLED_H

#include "record/costs/counters.h"
#include "record/feature.h"

/* Fills session->sampled_counters with the plan's page faults, and one of its kinds of miss. */
void counters_sample(struct session *session, const struct counter_plan *plan);

#endif
