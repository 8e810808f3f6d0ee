/* Where the courier's thread leaves finished links for a fabric. Either may let go of it first. */
#pragma once

#include "common/base/vec.h"
#include "common/net/link/link.h"
#include "common/net/transfer/courier.h"

typedef struct dock dock_t;

/* A link to `node`, or why there is none. */
typedef struct {
    uint64_t node;
    link_t *link;
    shoal_status_t status;
} dock_arrival_t;

SHOAL_MUST_USE shoal_status_t dock_new(dock_t **out_dock);
dock_t *dock_retain(dock_t *self);
/* Closes the dock and lets go of it. Accepts NULL. */
void dock_leave(dock_t *self);
void dock_close(dock_t *self);
bool dock_is_closed(const dock_t *self);
/* Rings on an arrival and on closing. */
int dock_bell(const dock_t *self);

/* Takes what `arrival` holds. */
void dock_put(dock_t *self, dock_arrival_t arrival);
bool dock_take(dock_t *self, dock_arrival_t *out_arrival);

/* Sends this epoch's fabric links to `dock`, which is closed when the epoch ends. */
void courier_attach_dock(courier_t *self, uint64_t job, uint64_t epoch, dock_t *dock);
/* Brings about an arrival for `node`, unless there has been one. */
void courier_order_link(courier_t *self, uint64_t job, uint64_t epoch, uint64_t node, const char *address);
