/* What the tests of the wire share. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"

/* Only a hang reaches it. */
#define PATIENCE_NS (30 * NS_PER_S)

#define OK(expression) \
    do { \
        shoal_status_t ok_status = (expression); \
        cr_assert_null(ok_status, "%s", shoal_status_message(ok_status)); \
    } while (0)

#define SAYS(status, words) \
    cr_assert_not_null(strstr(shoal_status_message(status), words), "got \"%s\"", shoal_status_message(status))

#define FAILS(expression, words) \
    do { \
        shoal_status_t failed_status = (expression); \
        SAYS(failed_status, words); \
        shoal_status_free(failed_status); \
    } while (0)

/* A fixture: each test has a process, and works in a temporary folder. */
void enter_folder(void);
void leave_folder(void);

/* A blocking socket, connected to loopback. */
int connect_to(uint16_t port);
/* Reads what has arrived, and says whether the peer has hung up. */
bool has_hung_up(int fd);
