#include "common/pjrt/abi.h"

#include "common/base/status.h"

static const shoal_dtype_t DTYPES[] = {
#define PJRT_TYPE(name, dtype) [PJRT_Buffer_Type_##name] = (dtype),
#include "common/pjrt/types.def"
#undef PJRT_TYPE
};

shoal_dtype_t pjrt_type_to_dtype(PJRT_Buffer_Type type) {
    return (size_t)type < COUNT_OF(DTYPES) ? DTYPES[type] : SHOAL_DTYPE_NONE;
}

PJRT_Buffer_Type pjrt_type_from_dtype(shoal_dtype_t dtype) {
    for (size_t type = 0; type < COUNT_OF(DTYPES); type++)
        if (DTYPES[type] == dtype)
            return (PJRT_Buffer_Type)type;
    return PJRT_Buffer_Type_INVALID;
}
