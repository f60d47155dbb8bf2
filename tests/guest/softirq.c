// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A driver whose timer takes far too long, for test guests. Write a number to its parameter
 * busy_ms, and at the next tick the TIMER softirq keeps the writer's CPU for so many milliseconds.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/timer.h>

static unsigned int busy_ms;
static struct timer_list timer;

static void keep_cpu(struct timer_list *unused)
{
	mdelay(busy_ms);
}

static int set_busy_ms(const char *text, const struct kernel_param *param)
{
	int ret = param_set_uint(text, param);

	if (!ret)
		mod_timer(&timer, jiffies + 1);
	return ret;
}
module_param_call(busy_ms, set_busy_ms, NULL, &busy_ms, 0200);

static int __init softirq_module_init(void)
{
	timer_setup(&timer, keep_cpu, TIMER_PINNED);
	return 0;
}
module_init(softirq_module_init);

MODULE_DESCRIPTION("A slow softirq for tests");
MODULE_LICENSE("Dual MIT/GPL");
