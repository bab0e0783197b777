/* What templates.cu does, in C, under the same symbols. `host` and the simulated GPUs run these. */
#include <devbin/kernel.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming) */
DEVBIN_GLOBAL int _ZN3lib5tableE[4];

DEVBIN_KERNEL void _ZN3lib5scaleIfLi2EEEvPT_(float* values) { values[0] *= 2; }
DEVBIN_KERNEL void _ZN3lib5scaleIiLi3EEEvPT_(int* values) { values[0] *= 3; }
DEVBIN_KERNEL void _ZN3lib6updateILNS_4ModeE0EEEvPii(int* values, int by) { values[0] += by; }
DEVBIN_KERNEL void _ZN3lib6updateILNS_4ModeE1EEEvPii(int* values, int by) { values[0] = by; }
DEVBIN_KERNEL void _ZN3lib4fillEPi(int* values) { values[0] = 7; }
DEVBIN_KERNEL void _ZN3lib4fillEPf(float* values) { values[0] = 0.5F; }
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */
