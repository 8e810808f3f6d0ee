/* Every limit, in one place. docs/reference/limits.md has those that a user can meet. */
#pragma once

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Programs */
#define MAX_PROGRAM_BYTES (1 * GIB)
#define MAX_PROGRAM_OPS 16000000
#define MAX_CONSTANT_BYTES (2 * GIB) /* all of a program's constants together */
#define MAX_NESTING 128              /* regions, attributes, types and locations */
#define MAX_GRID_NESTING 4           /* of interpreter.run_parallel, in `shoal check` */
#define MAX_CALL_DEPTH 1024
#define MAX_LOCATION_BYTES 1024     /* a longer name or path in a location is cut */
#define MAX_READING_BYTES (8 * GIB) /* the memory that reading one program takes */
#define MAX_EXPANSION 1000          /* times a program's size, with shared attributes written out at each use */

/* Shardings */
#define MAX_MESH_AXES 64
#define MAX_AUTO_SHARDING_WORK 4000000 /* values of a program, times the layouts tried */
#define MAX_LISTED_COLLECTIVES 1024    /* that a compiled program tells its client of */
#define MAX_SPMD_NOTICES 16            /* kinds of op that a plan names as having no partitioning rule */

/* Tensors */
#define MAX_TENSOR_BYTES (1024 * GIB)
#define MAX_TENSOR_HEADER_BYTES (32 * MIB) /* of a safetensors file */

/* Job files */
#define MAX_JOB_FILE_BYTES (16 * MIB)
#define MAX_JOB_ITEMS 1000000 /* slots and numbers, with aliases expanded */
#define MAX_JOB_PROGRAMS 256
#define MAX_JOB_STEPS 1000000000000000LL

/* Clusters */
#define MAX_LOGICAL_DEVICES 4096
#define MAX_WORKERS 4096
#define MAX_LOCAL_WORKERS 256
#define MAX_JOBS 1024
#define DEFAULT_LEASE_SECONDS 3600
#define MAX_LEASE_SECONDS 86400
#define MAX_NAME_BYTES 128
#define MAX_COMPILING_BYTES (4 * GIB) /* of programs that wait for the rewrite; each counts as at least 1 MiB */
#define MAX_QUERIES_AT_ONCE 64        /* for the status, on one session */

/* A job's stream */
#define MAX_JOULES_PER_BYTE 1e3
#define MAX_COMMANDS_IN_FLIGHT 512
#define MAX_BYTES_IN_FLIGHT (64 * MIB) /* of puts; a single larger one travels alone */
#define MAX_COMMANDS_QUEUED 256        /* in the client; past this, or MAX_BYTES_IN_FLIGHT, the caller waits */
#define MAX_LOG_COMMANDS 32768         /* a snapshot starts at a quarter of either */
#define MAX_LOG_BYTES (512 * MIB)
#define MAX_WORKER_DEATHS 3      /* during one launch, before that launch fails */
#define MAX_DIVERGENCE_REPLAYS 3 /* replays of one snapshot whose replicas disagree */

/* Checkpoints */
#define MAX_MANIFEST_BYTES (256 * MIB)
#define MAX_RESUMES 3 /* from one checkpoint, after the last copy of the state was lost */

/* Traces */
#define MAX_TRACE_BUFFER_BYTES (16 * MIB) /* of one job's spans that wait in one process */
#define MAX_SPAN_TEXT_BYTES 512
#define DEFAULT_TRACE_FILE_BYTES (512 * MIB)

/* shoal chaos */
#define MAX_FAULTS 100000

/* shoal doctor */
#define MAX_CHECKED_LINKS 65536
#define MAX_PROBES 1024          /* under way in a cluster */
#define MAX_PROBES_PER_WORKER 32 /* likewise, with one worker at either end */
#define MAX_PROBE_BYTES (256 * MIB)

/* PJRT devices */
#define MAX_UNINTERRUPTED_TURNS 4096 /* of the loops in one piece; longer ones return to the executor now and then */
#define DEFAULT_PLUGIN_CALL_SECONDS 600
#define DEVICE_CHUNK_BYTES (1 * MIB)

/* Caches */
#define DEFAULT_PLAN_CACHE_BYTES (1 * GIB)
#define DEFAULT_WORKER_PROGRAMS 1024

/* HTTP */
#define MAX_HTTP_CONNECTIONS 128
#define MAX_HTTP_REQUEST_BYTES (32 * KIB)
#define MAX_HTTP_REQUEST_SECONDS 5
#define MAX_HTTP_ANSWER_SECONDS 30
#define MAX_HTTP_UNSENT_BYTES (32 * MIB) /* of old answers that slow readers hold */
#define MIN_HTTP_TOKEN_BYTES 16
#define MAX_HTTP_TOKEN_BYTES (4 * KIB)
#define MAX_STALL_SECONDS 30 /* of a process's main loop, before /healthz fails */

/* What the coordinator remembers for status */
#define MAX_TIMELINE_EVENTS 256
#define MAX_EVENT_BYTES 512
#define MAX_CURVE_POINTS 256
#define MAX_ENDED_JOBS 8
#define MAX_CHARTED_JOBS 32

/* Links */
#define MAX_FRAME_BYTES (MAX_PROGRAM_BYTES + 64 * MIB)
#define MAX_DECODED_BYTES (256 * MIB)    /* one control message's lists and strings, in memory */
#define MAX_UNREAD_BYTES (4 * GIB)       /* sent on one control link and not yet acknowledged */
#define MAX_UNDELIVERED_BYTES (96 * MIB) /* taken in on one control link and not yet handed over */
#define MAX_UNAUTHENTICATED_PEERS 256    /* connections to one port that have not yet shown a key */
#define MAX_CLIENT_LINKS 8               /* open from one job's client to one worker */
#define MAX_EARLY_BYTES (16 * GIB)       /* collective messages that arrive before their receive is posted */
#define CONTROL_PACKET_BYTES (64 * KIB)
#define MAX_INLINE_TENSOR_BYTES (8 * KIB) /* larger tensors leave the control link */
#define MAX_BATCH_BYTES (256 * KIB)       /* of such small tensors, for many devices, in one put or fetch */
#define MAX_HOST_TRANSFER_BYTES (256 * MIB)
#define TENSOR_RECORD_BYTES (256 * KIB)
