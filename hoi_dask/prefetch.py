"""A hint for kernels that chase indices through arrays larger than the processor's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bayes_this.jit import kernel
from hoi_dask.arrays import Array, at

AHEAD = 8  # steps: about as long as memory takes to answer


@kernel
def ahead(values: Array, position: int, steps: int) -> Any:
    """The value `steps` after `position`, or the last one."""
    return values[min(at(position) + at(steps), at(len(values) - 1))]


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading item `index` of a contiguous `array`. Any index is safe."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        start = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.gep(start, [context.cast(builder, arguments[1], index, types.intp)])
        for_reading, keep_near, is_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            hint, [builder.bitcast(item, cgutils.voidptr_t), for_reading, keep_near, is_data]
        )
        return context.get_dummy_value()

    return types.none(array, index), generate
