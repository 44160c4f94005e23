#include "md/all_kernels.h"

#define DEFINE_ENTRY(name, Arguments, idle) const KernelEntry kernel_entry_##name = {KERNEL_NUMBER(name)};
KERNELS(DEFINE_ENTRY)
