/* Time, for shells. State machines are told the time. */
#pragma once

#include <stdint.h>

#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

/* Monotonic. */
uint64_t clock_now_ns(void);
/* The same, but it goes on while the machine sleeps. */
uint64_t clock_boot_ns(void);
/* Since 1970. */
uint64_t clock_wall_ns(void);
/* The processor time that the calling thread has used. */
uint64_t clock_thread_ns(void);
