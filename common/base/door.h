/* Advice in the terms of the door that the user came through.
 *
 * One setting is a key of the job file, a flag of `shoal exec`, a SHOAL_* variable and a field in C. Code that serves
 * several doors names none of these. It writes ${copies} or ${copies=1} in its message, and the process that the user
 * runs puts its own term there: statuses and log lines do so as they are made. door.c has the table. */
#pragma once

#include "common/base/text.h"

typedef enum {
    DOOR_C,         /* libshoal, which is the default */
    DOOR_COMMAND,   /* `shoal run`, and the other commands */
    DOOR_EXEC,      /* JAX, under `shoal exec` */
    DOOR_VARIABLES, /* JAX without it */
    DOOR_SERVER,    /* its errors travel on as they are */
} door_t;

/* Tells the plugin that `shoal exec` started the process. */
#define DOOR_VARIABLE "SHOAL_STARTED_BY"

/* For the process, before it has other threads that make errors. */
void door_choose(door_t door);
/* For text that may yet be sent to a client: a server leaves it alone. */
void door_translate(text_t *text);
/* For text that is shown here: a server uses the terms of `shoal run`. */
void door_show(text_t *text);
