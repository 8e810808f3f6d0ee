#include "common/pjrt/compile_options.h"

void device_assignment_write(int replicas, int partitions, const int *devices, text_t *out_bytes) {
    protobuf_put_number(out_bytes, ASSIGNMENT_REPLICAS, replicas);
    protobuf_put_number(out_bytes, ASSIGNMENT_PARTITIONS, partitions);
    for (int partition = 0; partition < partitions; partition++) {
        text_t column = {0};
        for (int replica = 0; replica < replicas; replica++)
            protobuf_put_number(&column, COLUMN_DEVICES, devices[replica * partitions + partition]);
        protobuf_put_message(out_bytes, ASSIGNMENT_COLUMN, &column);
    }
}
