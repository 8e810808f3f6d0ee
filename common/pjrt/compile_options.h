/* XLA's CompileOptionsProto, which Shoal's plugin reads and its workers write: the fields' numbers, by message. */
#pragma once

#include "common/pjrt/protobuf.h"

enum { COMPILE_BUILD = 3, COMPILE_OVERRIDE = 7 };
/* ExecutableBuildOptionsProto */
enum { BUILD_DEVICE_ORDINAL = 1, BUILD_REPLICAS = 4, BUILD_PARTITIONS = 5, BUILD_ASSIGNMENT = 9 };
/* DeviceAssignmentProto has a column for each partition, with the device of each replica. */
enum { ASSIGNMENT_REPLICAS = 1, ASSIGNMENT_PARTITIONS = 2, ASSIGNMENT_COLUMN = 3, COLUMN_DEVICES = 1 };
/* An entry of env_option_overrides, and its OptionOverrideProto. */
enum { OVERRIDE_KEY = 1, OVERRIDE_VALUE = 2, OVERRIDE_VALUE_STRING = 1, OVERRIDE_VALUE_BOOL = 2 };

/* Appends a DeviceAssignmentProto. `devices` is [replicas, partitions]. */
void device_assignment_write(int replicas, int partitions, const int *devices, text_t *out_bytes);
