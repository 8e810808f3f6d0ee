/* The machine's energy counters (Linux powercap), where they can be read. They count whole processor packages. */
#pragma once

#include <stdint.h>

typedef struct energy_meter energy_meter_t;

/* NULL if there is no counter to read. SHOAL_POWERCAP_DIR stands in for /sys/class/powercap. */
energy_meter_t *energy_meter_open(void);
void energy_meter_close(energy_meter_t **self);
/* Microjoules since the last call. */
uint64_t energy_meter_lap(energy_meter_t *self);
