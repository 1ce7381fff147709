"""Named tuples that kernels pass by their address.

Numba would pass each of their arrays as seven or more arguments, which makes hundreds for every call of the explorer's.
"""

from __future__ import annotations

import hashlib
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate

from pearl_ros.abstraction.arrays import IS_TESTED_NUMBA

Class = TypeVar("Class", bound=type)


def by_reference(named_tuple: Class) -> Class:
    """Kernels can then read its fields by name and pass it on, but not make, unpack or return one."""
    if IS_TESTED_NUMBA:  # the LLVM of Numba 0.60 crashes on such code
        extending.typeof_impl.register(named_tuple)(lambda value, _: _Reference(value))
    return named_tuple


class _Reference(types.Type):
    def __init__(self, value: Any) -> None:
        self.fields = {name: numba.typeof(field) for name, field in value._asdict().items()}
        # The name is the type's identity, and is spelt out in every call.
        super().__init__(f"{type(value).__name__}_{hashlib.sha256(repr(self.fields).encode()).hexdigest()[:16]}")


@extending.register_model(_Reference)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, models: Any, kind: _Reference) -> None:
        fields = ir.LiteralStructType([models[field].get_value_type() for field in kind.fields.values()])
        super().__init__(models, kind, fields.as_pointer())


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:  # type: ignore[override]
        return kind.fields.get(name)


@extending.lower_getattr_generic(_Reference)
def _read(context: Any, builder: Any, kind: _Reference, address: Any, name: str) -> Any:
    value = builder.load(cgutils.gep_inbounds(builder, address, 0, list(kind.fields).index(name)))
    return impl_ret_borrowed(context, builder, kind.fields[name], value)


@extending.unbox(_Reference)
def _unbox(kind: _Reference, given: Any, call: Any) -> Any:
    """Lay the fields out on the stack of the call from Python."""
    builder, context = call.builder, call.context
    address, failed, natives = cgutils.alloca_once(builder, context.get_value_type(kind).pointee), cgutils.false_bit, []
    for index, field in enumerate(kind.fields.values()):
        natives.append(native := call.unbox(field, call.pyapi.tuple_getitem(given, index)))
        builder.store(native.value, cgutils.gep_inbounds(builder, address, 0, index))
        failed = builder.or_(failed, native.is_error)

    def release() -> None:
        for field, native in zip(kind.fields.values(), natives, strict=True):
            if native.cleanup:
                native.cleanup()
            if context.enable_nrt:
                context.nrt.decref(builder, field, native.value)

    return extending.NativeValue(address, failed, release)
