"""Which of the built SIMD targets is in use."""

cdef extern from "tables.h" nogil:
    enum: TARGET_COUNT
    const char **target_names
    bint cpu_runs(int target)
    const ck_real_table **real_table32
    const ck_real_table **real_table64
    const ck_text_table **text_table32
    const ck_ctc_table **ctc_table64
    const char *compiler_version "__VERSION__"

BUILT = tuple([target_names[i].decode() for i in range(TARGET_COUNT)])
RUNNABLE = tuple([BUILT[i] for i in range(TARGET_COUNT) if cpu_runs(i)])
COMPILER = compiler_version.decode()

if not RUNNABLE:
    raise ImportError(f"cykern was built for {', '.join(BUILT)}, which this CPU lacks: rebuild without CYKERN_TARGETS")

cdef int current = BUILT.index(RUNNABLE[0])


def in_use() -> str:
    return BUILT[current]


def use(name: str) -> None:
    global current
    if name not in RUNNABLE:
        raise ValueError(f"{name!r} is not a SIMD target of this build and CPU: use one of {', '.join(RUNNABLE)}")
    current = BUILT.index(name)


cdef const ck_real_table *real_table(bint wide) noexcept nogil:
    return real_table64[current] if wide else real_table32[current]


cdef const ck_text_table *text_table() noexcept nogil:
    return text_table32[current]


cdef const ck_ctc_table *ctc_table() noexcept nogil:
    return ctc_table64[current]
