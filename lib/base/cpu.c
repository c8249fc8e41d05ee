#include "base/cpu.h"

bool cpu_stay_portable;
