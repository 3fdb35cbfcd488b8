// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * Two PWM controllers that drive nothing, named as on a Raspberry Pi 5. The fan's comes first and a kernel driver
 * holds its channel 3; the header's comes second.
 */
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/pwm.h>

/* As strict as older kernels are: no zero period and no overlong duty, even while the channel is off. */
static int sim_apply(struct pwm_chip *chip, struct pwm_device *pwm, const struct pwm_state *state)
{
	return state->period < 100 || state->duty_cycle > state->period ? -EINVAL : 0;
}

static const struct pwm_ops sim_ops = { .apply = sim_apply };

static int add_controller(const char *name, bool has_fan)
{
	struct platform_device *device = platform_device_register_simple(name, PLATFORM_DEVID_NONE, NULL, 0);
	struct pwm_chip *chip;

	if (IS_ERR(device))
		return PTR_ERR(device);
	chip = pwmchip_alloc(&device->dev, 4, 0);
	if (IS_ERR(chip))
		return PTR_ERR(chip);
	chip->ops = &sim_ops;
	assign_bit(PWMF_REQUESTED, &chip->pwms[3].flags, has_fan);
	return pwmchip_add(chip);
}

static int __init pwm_sim_init(void)
{
	return add_controller("1f0009c000.pwm", true) ?: add_controller("1f00098000.pwm", false);
}

module_init(pwm_sim_init);
MODULE_DESCRIPTION("Simulated PWM controllers");
MODULE_LICENSE("Dual MIT/GPL");
