"""A Numba pipeline that optimises each function once, in the kernel that Python calls.

Numba's own optimises every function and makes machine code of it, and does both again in each caller up the chain.
This one overrides private parts of Numba, so `arrays.py` uses it only with the releases that it was tested on.
"""

from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

# Kernels have neither closures nor array expressions, and looking for them is slow.
_UNUSED_PASSES = (InlineClosureLikes, NopythonRewrites)
_ENVIRONMENT = "_ZN08NumbaEnv"
_WRAPPER = "_ZN7cpython"  # begins the name of a function's entry from Python


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


class _Library(JITCodeLibrary):
    """One function and all that it calls."""

    _has_entry = _counts_references = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            self._counts_references |= function.name.startswith("NRT_")
            if function.name.startswith(_WRAPPER):  # long, and run only once in each call
                self._has_entry = True
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only to remove reference counts early, as they would keep a loop from being vectorised."""
        for function in _defined(module) if self._counts_references else ():
            passes, builder = self._codegen._function_pass_manager(opt=1)
            passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if self._has_entry:
            self._optimize()
        else:
            self._leave_to_callers()

    def _optimize(self) -> None:
        for function in _defined(self._final_module):
            if function.linkage == llvm.Linkage.linkonce_odr and not function.name.startswith("NRT_"):
                function.linkage = llvm.Linkage.internal  # so it is moved into its only caller, and not copied
        options = llvm.create_pipeline_tuning_options(speed_level=2 if self._counts_references else 1)
        # Unrolling gains nothing here, and tight kernels loop over too few variables to gain from vectors.
        options.loop_unrolling, options.loop_vectorization = False, self._counts_references
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)

    def _leave_to_callers(self) -> None:
        self._shared_module = self._final_module
        for function in _defined(self._shared_module):
            if function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.linkonce_odr
        # Numba still writes the address of the function's environment to this variable.
        names = [each.name for each in self._shared_module.global_variables if each.name.startswith(_ENVIRONMENT)]
        self._final_module = llvm.parse_assembly("\n".join(f'@"{name}" = common global ptr null' for name in names))


class _Flags(Flags):
    """Numba reads all of these several times for each subscript that it types."""

    _DEFAULTS = Flags().values()

    def values(self) -> Any:
        return self._DEFAULTS | self._values


class Pipeline(Compiler):
    def define_pipelines(self) -> Any:
        (steps,) = super().define_pipelines()
        steps.passes = [step for step in steps.passes if step[0] not in _UNUSED_PASSES]
        return [steps]

    def compile_extra(self, function: Any) -> Any:
        # Swapped under Numba's lock, so this reaches the parts of Numba that the kernel uses, and nobody else's code.
        codegen, self.state.flags = self.state.targetctx.codegen(), _Flags(self.state.flags)
        usual, codegen._library_class = codegen._library_class, _Library
        try:
            return super().compile_extra(function)
        finally:
            codegen._library_class = usual
