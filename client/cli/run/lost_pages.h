/* Data files are mapped, and reading a page that a file no longer has, or that its disk cannot give, raises SIGBUS. */
#pragma once

#include "common/formats/job/job.h"

/* From now on such a file reads as zeros, and has `is_lost` set. NULL ends that, before the job is destroyed. */
void lost_pages_catch(const job_t *job);
