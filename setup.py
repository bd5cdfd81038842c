"""The SIMD targets, their compiler flags, and the OpenMP probe.

CYKERN_TARGETS  "native", or a comma-separated list. Default: every target of this architecture.
CYKERN_OPENMP   0 builds without OpenMP. Default: use it if the compiler has it.
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group


class Target(NamedTuple):
    name: str
    architecture: str  # a macro that the compiler always defines there
    native: str  # a macro that it defines when it may use this target
    flags: str
    cpu_check: str  # a C expression


def x86_has(*features: str) -> str:
    return " && ".join(f'__builtin_cpu_supports("{feature}")' for feature in features)


# GCC keeps + and * off 32-bit NEON unless it may flush subnormals. The rest of that flag is taken back.
ARMV7_FLAGS = (
    "-march=armv7-a -mfpu=neon-vfpv4 -mfp16-format=ieee "
    "-funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math -fsigned-zeros"
)

# The best comes first.
TARGETS = [
    Target(
        "avx512",
        "__x86_64__",
        "__AVX512BW__",
        "-mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mbmi -mbmi2",
        x86_has("avx512f", "avx512dq", "avx512bw", "avx512vl"),
    ),
    Target("avx2", "__x86_64__", "__AVX2__", "-mavx2 -mfma -mf16c -mbmi -mbmi2", x86_has("avx2", "fma", "bmi", "bmi2")),
    Target("sse4", "__x86_64__", "__SSE4_2__", "-msse4.2", x86_has("sse4.2")),
    Target("neon", "__aarch64__", "__ARM_NEON", "", "1"),
    Target("neon", "__ARM_PCS_VFP", "__ARM_NEON", ARMV7_FLAGS, "armv7_has_neon()"),
    Target("scalar", "__GNUC__", "__GNUC__", "", "1"),
]

# Compiled once per target, with floats of so many bits, and linked into _kernels.targets.
UNITS = [("real_table", 32), ("real_table", 64), ("text_table", 32), ("ctc_table", 64)]

# Contraction would undo the compensated sums, and make results depend on the compiler.
FLAGS = "-O2 -ftree-vectorize -g0 -ffp-contract=off -fno-math-errno -fno-trapping-math -fvisibility=hidden -Wall"
UNIT_FLAGS = "-std=gnu11 -fno-wrapv -Wextra -Wshadow -Wdouble-promotion"
KERNELS = Path("cykern/_kernels")
HEADERS = [str(path) for folder in (Path("include"), KERNELS) for path in folder.rglob("*.h")]


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        targets, openmp = self.choose_targets(), self.openmp_flags()
        generated = [self.write_targets_header(targets, openmp), self.write_kernel_list()]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(self.compile_unit, t, *unit, generated) for t in targets for unit in UNITS]
        for extension in self.extensions:
            extension.include_dirs.append(self.build_temp)
            extension.depends += generated
            if extension.name.endswith(".targets"):
                extension.extra_objects = [job.result() for job in jobs]
                extension.depends += extension.extra_objects
            if extension.name.endswith(".threads"):
                # Without OpenMP, Cython's code for prange sets a thread count that nothing reads.
                extension.extra_compile_args += openmp or ["-Wno-unused-but-set-variable"]
                extension.extra_link_args += openmp
        self.parallel = os.cpu_count()
        super().build_extensions()

    def run_compiler(self, *arguments: str, source: str = "") -> subprocess.CompletedProcess[str]:
        command = [*self.compiler.compiler_so, "-xc", "-", *arguments]
        return subprocess.run(command, input=source, capture_output=True, text=True, check=False)

    def choose_targets(self) -> list[Target]:
        macros = self.run_compiler("-dM", "-E").stdout.split()
        possible = [target for target in TARGETS if target.architecture in macros]
        if not possible:
            raise SystemExit(f"cykern needs GCC or Clang, but the compiler is {self.compiler.compiler_so[0]}")
        names = [target.name for target in possible]
        wanted = os.environ.get("CYKERN_TARGETS", "").replace(",", " ").split() or names
        if wanted == ["native"]:
            macros += self.run_compiler("-dM", "-E", "-march=native").stdout.split()
            return [target for target in possible if target.native in macros][:1]
        if not set(wanted) <= set(names):
            raise SystemExit(f"CYKERN_TARGETS={','.join(wanted)}: use native, or any of {','.join(names)}")
        return [target for target in possible if target.name in wanted]

    def openmp_flags(self) -> list[str]:
        if os.environ.get("CYKERN_OPENMP") == "0":
            return []
        source = "#include <omp.h>\nint main(void) { return omp_pause_resource_all(omp_pause_hard); }"
        if self.run_compiler("-fopenmp", "-o", f"{self.build_temp}/openmp_probe", source=source).returncode:
            self.warn("the compiler has no OpenMP, so cykern will use one thread")
            return []
        return ["-fopenmp"]

    def write_targets_header(self, targets: list[Target], openmp: list[str]) -> str:
        rows = " ".join(f"X(argument, {target.name}, {target.cpu_check})" for target in targets)
        # The comment makes a change of compiler or flags rebuild everything.
        setting = " ".join([*self.compiler.compiler_so, *openmp])
        return self.write_header("built_targets.h", f"// {setting}\n#define CK_EACH_TARGET(X, argument) {rows}\n")

    def write_kernel_list(self) -> str:
        names = sorted(path.stem for path in Path("include/cykern/kernels/axis").glob("*.h"))
        includes = "".join(f'#include "cykern/kernels/axis/{name}.h"\n' for name in names)
        kernels = ", ".join(f"&{name}_kernel" for name in names)
        return self.write_header("axis_kernels.h", f"{includes}#define CK_AXIS_KERNELS {kernels}\n")

    def write_header(self, name: str, text: str) -> str:
        path = Path(self.build_temp, name)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
        return str(path)

    def compile_unit(self, target: Target, unit: str, bits: int, generated: list[str]) -> str:
        table, source = f"ck_{unit}{bits}_{target.name}", f"{KERNELS}/{unit}.c"
        output = f"{self.build_temp}/{table}.o"
        if self.force or newer_group([source, "setup.py", *HEADERS, *generated], output):
            defines = [f"-DCK_BITS={bits}", f"-DCK_TABLE={table}", f'-DCK_SIMD_HEADER="simd/{target.name}.h"']
            flags = f"{FLAGS} {UNIT_FLAGS} {target.flags} -Iinclude".split()
            self.spawn(
                [*self.compiler.compiler_so, *flags, *defines, "-I", self.build_temp, "-c", source, "-o", output]
            )
        return output


extension = Extension(
    "*",
    [f"{KERNELS}/*.pyx"],
    include_dirs=["include", str(KERNELS), numpy.get_include()],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"), ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION")],
    extra_compile_args=FLAGS.split(),
    depends=HEADERS,
)
directives = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True, "auto_pickle": False}
modules = cythonize([extension], build_dir="build/cython", compiler_directives=directives)
for module in modules:  # cythonize gives them all the same lists
    module.extra_compile_args, module.extra_link_args, module.depends = FLAGS.split(), [], HEADERS.copy()
setup(ext_modules=modules, cmdclass={"build_ext": BuildKernels})
